-- The draws of the gold documents that were labelled before the practice for their text changed.
SELECT draw(gold.id) AS draw
FROM outdated_copies
INNER JOIN gold ON outdated_copies.id = gold.id;
