-- Whether over a third of the file is unused, and enough to be worth writing it afresh.
SELECT free_blocks > greatest(used_blocks / 2, 64) AS wasteful
FROM pragma_database_size()
WHERE database_name = 'cosimdb';
