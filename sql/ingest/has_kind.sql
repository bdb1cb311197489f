-- Whether any document of one kind is stored.
SELECT EXISTS(SELECT 1 FROM stored WHERE stored.kind = $kind) AS found;
