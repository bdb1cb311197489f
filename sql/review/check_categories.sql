-- Which of the given ids are categories, and the last revision that no rollback has followed.
SELECT
    (
        SELECT coalesce(list(id), []) FROM categories WHERE id IN (SELECT unnest($ids::VARCHAR[]))
    ) AS ids,
    (
        SELECT coalesce(arg_max(if(command = 'revise', id, 0), id), 0) FROM runs
        WHERE command IN ('revise', 'rollback')
    ) AS revised;
