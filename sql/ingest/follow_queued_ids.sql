-- A row from the output of `classify --queue` is about the document that was queued for it.
UPDATE incoming SET id = id_of_its_own(id, digest)
WHERE
    origin = 'classify'
    AND id_of_its_own(id, digest) IN (SELECT standings.document FROM standings);
