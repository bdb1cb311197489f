-- The documents of one part of an export, each with its history as JSON. The part "absent" has the
-- decisions on documents that a rollback took away.
WITH everything AS (
    SELECT
        id, text, labels, metadata, fields, supplier, queue,
        CASE
            WHEN len(labels) = 0 AND len(lost) > 0 THEN 'unfiled'
            WHEN gold THEN 'gold'
            WHEN len(labels) > 0 THEN 'documents'
            ELSE 'unlabelled'
        END AS part
    FROM all_documents
    UNION ALL BY NAME
    SELECT DISTINCT document AS id, '' AS text, []::VARCHAR[] AS labels, 'absent' AS part
    FROM statements
    WHERE document NOT IN (SELECT standings.document FROM standings)
),

wanted AS MATERIALIZED (SELECT * FROM everything WHERE part = $part),

histories AS (
    SELECT
        document,
        list(json_merge_patch('{}', json_object(  -- which leaves out the NULLs
            'digest', digest::VARCHAR, 'turn', turn, 'made', strftime(made, '%Y-%m-%dT%H:%M:%SZ'),
            'author', author, 'labels', labels, 'lost', if(len(lost) > 0, lost, NULL), 'said', said,
            'gold', nullif(gold, FALSE), 'picked', nullif(picked, FALSE),
            'asked', nullif(asked, FALSE), 'copied', nullif(copied, FALSE), 'decision', decision,
            'undoes', undoes, 'reviewer', reviewer, 'kind', kind, 'old_labels', old_labels,
            'seen', seen, 'lapsed', lapsed
        )) ORDER BY turn ASC, decision ASC NULLS FIRST) AS said
    FROM statements
    WHERE document IN (SELECT wanted.id FROM wanted)
    GROUP BY document
)

SELECT
    wanted.id, wanted.text, wanted.labels, wanted.metadata, wanted.fields,
    json_merge_patch('{}', json_object(
        'statements', coalesce(histories.said, []), 'supplier', wanted.supplier,
        'queue', wanted.queue, 'absent', nullif(wanted.part = 'absent', FALSE)
    )) AS history
FROM wanted
LEFT JOIN histories ON wanted.id = histories.document
ORDER BY wanted.id;
