-- Mark the first labels that were given because `audit --kind next` put their documents forward.
-- A row from its list says so. Other rows have followed the list if they leave some of it, and
-- nine in ten of them are near its top.
WITH listed AS (
    SELECT next_places.place, count(*) OVER () AS labelled
    FROM news
    INNER JOIN next_places ON news.id = next_places.id
    WHERE news.first_label
),

batch AS (
    SELECT
        count(*) < (SELECT count(*) FROM next_places)
        AND avg((place <= 1.5 * labelled)::INTEGER) >= 0.9 AS has_followed
    FROM listed
)

UPDATE news SET picked = TRUE
FROM unlabelled_documents AS waiting, batch
WHERE
    news.id = waiting.id AND news.first_label AND (news.asked OR batch.has_followed)
    AND is_put_forward(news.id, news.queue, waiting.priority);
