-- How many documents change in each way.
SELECT change, count(*) AS documents FROM changes GROUP BY change;
