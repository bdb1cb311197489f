-- Documents to look at again, the most doubtful first. `ingest` ignores the audit_ columns.
-- A document with contested copies is judged by those, and first by the gold ones. Their label is
-- its suggestion, with no probability. The model's verdict may be an echo of the losing side.
WITH judged AS (
    SELECT
        documents.id, documents.text, documents.labels, contested.outdated,
        coalesce(contested.gold_labels, contested.usual_labels) AS right_labels,
        CASE
            WHEN list_has_any(documents.labels, contested.gold_labels) THEN NULL
            WHEN contested.gold_labels IS NOT NULL THEN 'contradicted'
            WHEN documents.labels != coalesce(contested.usual_labels, []) THEN 'conflicting'
        END AS finding
    FROM contested_copies AS contested
    INNER JOIN documents ON contested.id = documents.id
),

-- A verdict is as old as its document. That on the latest copy with the same labels stands for all.
still_disputed AS (
    SELECT documents.id
    FROM documents
    INNER JOIN standings ON documents.id = standings.document
    INNER JOIN verdicts ON documents.key = verdicts.key
    QUALIFY NOT arg_max(list_contains(documents.labels, verdicts.category), documents.key) OVER (
        PARTITION BY
            standings.digest, documents.fields::VARCHAR, documents.labels,
            standings.author = 'machine'
    )
),

disputed AS (
    SELECT * FROM disputed_labels
    WHERE doubt >= 0.3 AND id IN (SELECT still_disputed.id FROM still_disputed)
),

findings AS (
    SELECT
        coalesce(disputed.id, odd.id) AS id, coalesce(disputed.text, odd.text) AS text,
        coalesce(disputed.labels, odd.labels) AS labels, odd.outdated,
        if(odd.id IS NULL, 'disputed', odd.finding) AS finding,
        list_filter(
            odd.right_labels, LAMBDA it: NOT list_contains(odd.labels, it)  -- noqa: RF02
        )[1] AS usual,
        if(odd.right_labels = [], NULL, coalesce(usual, disputed.suggestion)) AS suggested,
        if(suggested = disputed.suggestion, disputed.probability, NULL) AS probability,
        greatest(disputed.doubt, CASE WHEN odd.id IS NOT NULL THEN 0.5 END) AS doubt
    FROM disputed
    FULL JOIN judged AS odd ON disputed.id = odd.id
)

SELECT
    findings.id, findings.text, findings.labels, findings.finding AS audit_finding,
    filed.name AS audit_current_name, findings.suggested AS audit_suggestion,
    suggested.name AS audit_suggested_name,
    round(findings.probability::DOUBLE, 3) AS audit_probability
FROM findings
LEFT JOIN categories AS filed ON findings.labels[1] = filed.id
LEFT JOIN categories AS suggested ON findings.suggested = suggested.id
WHERE
    findings.finding IS NOT NULL
    AND (
        findings.outdated
        OR findings.id NOT IN (SELECT decided_documents.id FROM decided_documents)
    )
ORDER BY findings.doubt DESC, findings.id ASC
LIMIT $top;
