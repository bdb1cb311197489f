-- The documents that wait for a new category.
SELECT document, old_category, options, suggestion FROM unfiled;
