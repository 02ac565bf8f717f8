-- The hundred labelled subjects of highest score at each checkpoint. A history that ended before it keeps
-- its last score, and an empty one comes last. json_each stands in for LATERAL, which SQLite lacks.
CREATE VIEW internal_leaders AS
SELECT r.name AS run, c.rounds, CAST(top.key AS integer) AS place, top.value AS label
FROM runs r
CROSS JOIN internal_checkpoints c
CROSS JOIN json_each((
    SELECT json_group_object(CAST(place AS text), label)
    FROM (
        SELECT label, row_number() OVER (ORDER BY score DESC, subject) AS place
        FROM (
            SELECT l.subject, l.label,
                   CASE WHEN s.k > c.rounds
                        THEN (SELECT score FROM assessments
                              WHERE run_id = coalesce(r.source_id, r.id) AND subject = l.subject AND k = c.rounds)
                        ELSE coalesce(s.score, -1) END AS score
            FROM labels l
            LEFT JOIN states s ON s.run_id = r.id AND s.subject = l.subject
            WHERE l.stream_id = r.stream_id
            ORDER BY 3 DESC, 1
            LIMIT 100
        )
    )
)) top;

CREATE VIEW internal_now AS SELECT (julianday('now') - 2440587.5) * 86400 AS seconds;
