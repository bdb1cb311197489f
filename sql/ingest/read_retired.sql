-- The categories that have left the taxonomy.
SELECT id, name, parents, successors, emptied FROM retired ORDER BY id;
