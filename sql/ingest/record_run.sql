-- Add a run to the history.
INSERT INTO runs VALUES (
    $id, $finished, $command, $summary, $documents, $seconds, $scored, $batch_accuracy,
    $held_out_accuracy
);
