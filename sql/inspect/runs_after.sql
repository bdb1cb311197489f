-- The runs that came after a given one.
SELECT id, finished, command, summary, documents, seconds, scored, batch_accuracy, held_out_accuracy
FROM runs WHERE id > $run ORDER BY id;
