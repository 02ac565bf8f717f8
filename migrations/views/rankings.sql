-- The ranking measures. eRisk divides rank i by max(1, log2 i), so the first two are undiscounted.

CREATE VIEW internal_gains AS
SELECT i AS place, CASE WHEN i > 2 THEN ln(2) / ln(i) ELSE 1.0 END AS gain FROM internal_hundred WHERE i > 0;

-- Subqueries rather than joins: a nested loop could rank everyone again for each row of the other side.
CREATE VIEW run_rankings AS
SELECT run, rounds, p_at_10,
       coalesce(dcg_10 / (SELECT sum(gain) FROM internal_gains WHERE place <= positives AND place <= 10), 0.0)
           AS ndcg_at_10,
       coalesce(dcg_100 / (SELECT sum(gain) FROM internal_gains WHERE place <= positives), 0.0) AS ndcg_at_100
FROM (
    SELECT run, rounds,
           (SELECT count(*) FROM (
                SELECT 1 FROM runs r JOIN labels l ON l.stream_id = r.stream_id
                WHERE r.name = found.run AND l.label = 1 LIMIT 100
           ) enough) AS positives,
           CAST(sum(label) FILTER (WHERE place <= 10) AS double precision) / 10 AS p_at_10,
           sum(label * gain) FILTER (WHERE place <= 10) AS dcg_10,
           sum(label * gain) AS dcg_100
    FROM (
        SELECT leader.*, (SELECT gain FROM internal_gains g WHERE g.place = leader.place) AS gain
        FROM internal_leaders leader
    ) found
    GROUP BY run, rounds
) sums;
