-- The texts of some versions. A document's lot is a hash of its id, between 0 and 1.
SELECT key, text, md5_number_lower(id) / 18446744073709551616.0::DOUBLE AS lot
FROM versions
WHERE key IN (SELECT wanted.key FROM wanted);
