-- The texts that were stored after a key. A document's draw is a hash of its id, from 0 to 1.
SELECT key, draw(id) AS draw, text FROM documents WHERE key > $key;
