-- How many of the incoming rows are a machine's.
SELECT count(*) AS documents FROM incoming WHERE author = 'machine';
