-- The ranking measures. eRisk divides rank i by max(1, log2 i), so the first two are undiscounted.

CREATE VIEW run_rankings AS
SELECT run, rounds,
       CAST(sum(label) FILTER (WHERE place <= 10) AS double precision) / 10 AS p_at_10,
       coalesce(sum(label * gain) FILTER (WHERE place <= 10)
                / sum(gain) FILTER (WHERE place <= 10 AND place <= positives), 0.0) AS ndcg_at_10,
       coalesce(sum(label * gain) / sum(gain) FILTER (WHERE place <= positives), 0.0) AS ndcg_at_100
FROM (
    SELECT run, rounds, label, place, positives, CASE WHEN place > 2 THEN ln(2) / ln(place) ELSE 1.0 END AS gain
    FROM internal_leaders
    JOIN internal_labels USING (run)
) gains
GROUP BY run, rounds;
