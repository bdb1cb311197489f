-- Documents to look at again, the most doubtful first. `ingest` ignores the audit_ columns.
-- The odd one among copies gets their usual label as its suggestion, with no probability.
WITH findings AS (
    SELECT
        coalesce(disputed.id, odd.id) AS id, coalesce(disputed.text, odd.text) AS text,
        coalesce(disputed.labels, odd.labels) AS labels,
        CASE WHEN odd.id IS NULL THEN 'disputed' ELSE 'conflicting' END AS finding,
        list_filter(
            odd.usual_labels, LAMBDA it: NOT list_contains(odd.labels, it)  -- noqa: RF02
        )[1] AS usual,
        coalesce(usual, disputed.suggestion) AS suggestion,
        if(coalesce(usual = disputed.suggestion, TRUE), disputed.probability, NULL) AS probability,
        greatest(disputed.doubt, CASE WHEN odd.id IS NOT NULL THEN 0.5 END) AS doubt
    FROM (SELECT * FROM disputed_labels WHERE doubt >= 0.3) AS disputed
    FULL JOIN conflicting_labels AS odd ON disputed.id = odd.id
)

SELECT
    findings.id, findings.text, findings.labels, findings.finding AS audit_finding,
    filed.name AS audit_current_name, findings.suggestion AS audit_suggestion,
    suggested.name AS audit_suggested_name,
    round(findings.probability::DOUBLE, 3) AS audit_probability
FROM findings
LEFT JOIN categories AS filed ON findings.labels[1] = filed.id
LEFT JOIN categories AS suggested ON findings.suggestion = suggested.id
WHERE findings.id NOT IN (SELECT decided_documents.id FROM decided_documents)
ORDER BY findings.doubt DESC, findings.id ASC
LIMIT $top;
