-- The hundred labelled subjects of highest score at each checkpoint. A history that ended before it keeps
-- its last score, and an empty one comes last. Grouping takes the place of joins, whose cost would depend
-- on the planner's guess at the run's size.
CREATE VIEW internal_leaders AS
SELECT r.name AS run, leaders.*
FROM runs r
CROSS JOIN LATERAL (
    WITH subjects AS MATERIALIZED (
        SELECT subject, max(label) AS label, max(seen) AS seen,
               coalesce(max(score) FILTER (WHERE k = 0), -1) AS latest,
               max(score) FILTER (WHERE k = 1) AS at_1, max(score) FILTER (WHERE k = 100) AS at_100,
               max(score) FILTER (WHERE k = 500) AS at_500, max(score) FILTER (WHERE k = 1000) AS at_1000
        FROM (
            SELECT subject, NULL::integer AS label, 0 AS k, score, k AS seen FROM states WHERE run_id = r.id
            UNION ALL
            SELECT subject, NULL, k, score, NULL FROM assessments
            WHERE run_id = coalesce(r.source_id, r.id) AND k IN (1, 100, 500, 1000)
            UNION ALL
            SELECT subject, label, NULL, NULL, NULL FROM labels WHERE stream_id = r.stream_id
        ) facts
        GROUP BY subject
        HAVING max(label) IS NOT NULL
    )
    SELECT rounds, row_number() OVER (PARTITION BY rounds ORDER BY score DESC, subject) AS place, label
    FROM internal_checkpoints
    CROSS JOIN LATERAL (
        SELECT subject, label,
               CASE WHEN seen > rounds
                    THEN CASE rounds WHEN 1 THEN at_1 WHEN 100 THEN at_100 WHEN 500 THEN at_500 ELSE at_1000 END
                    ELSE latest END AS score
        FROM subjects
        ORDER BY score DESC, subject
        LIMIT 100
    ) top
) leaders;

CREATE VIEW internal_now AS SELECT CAST(extract(epoch FROM statement_timestamp()) AS double precision) AS seconds;
