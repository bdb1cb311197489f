-- The latest runs, newest first.
SELECT
    id, strftime(finished, '%Y-%m-%dT%H:%M:%SZ') AS finished, command, summary, seconds,
    batch_accuracy, held_out_accuracy
FROM runs
ORDER BY id DESC
LIMIT $runs;
