-- Documents to look at again, the most doubtful first. `ingest` ignores the audit_ columns.
WITH findings AS (
    SELECT
        coalesce(disputed.id, conflicting.id) AS id,
        coalesce(disputed.text, conflicting.text) AS text,
        coalesce(disputed.labels, conflicting.labels) AS labels,
        CASE WHEN conflicting.id IS NULL THEN 'disputed' ELSE 'conflicting' END AS finding,
        disputed.suggestion, disputed.probability,
        greatest(disputed.doubt, CASE WHEN conflicting.id IS NOT NULL THEN 0.5 END) AS doubt
    FROM (SELECT * FROM disputed_labels WHERE doubt >= 0.4) AS disputed
    FULL JOIN conflicting_labels AS conflicting ON disputed.id = conflicting.id
)

SELECT
    findings.id, findings.text, findings.labels, findings.finding AS audit_finding,
    filed.name AS audit_current_name, findings.suggestion AS audit_suggestion,
    suggested.name AS audit_suggested_name,
    round(findings.probability::DOUBLE, 3) AS audit_probability
FROM findings
LEFT JOIN categories AS filed ON findings.labels[1] = filed.id
LEFT JOIN categories AS suggested ON findings.suggestion = suggested.id
ORDER BY findings.doubt DESC, findings.id ASC
LIMIT $top;
