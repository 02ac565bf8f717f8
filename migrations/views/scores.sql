-- What the scores say, whatever the policy made of them.

-- A plain threshold alerts exactly those whose peak reaches it.
CREATE VIEW threshold_curve AS
WITH peaks AS (
    -- The last hundredth that the peak reaches. floor(100 * peak) would put 0.29 under 0.29.
    SELECT r.name AS run, count(*) AS subjects, sum(l.label) AS positives,
           round(100 * s.peak) - CASE WHEN s.peak < round(100 * s.peak) / 100 THEN 1 ELSE 0 END AS reached
    FROM runs r
    JOIN labels l ON l.stream_id = r.stream_id
    LEFT JOIN states s ON s.run_id = r.id AND s.subject = l.subject
    GROUP BY r.name, reached
),
counts AS (
    SELECT run, CAST(i AS double precision) / 100 AS threshold,
           CAST(sum(CASE WHEN reached >= i THEN positives ELSE 0 END) AS integer) AS tp,
           CAST(sum(CASE WHEN reached >= i THEN subjects - positives ELSE 0 END) AS integer) AS fp,
           CAST(sum(positives) AS double precision) AS p,
           CAST(sum(subjects) AS double precision) AS n
    FROM peaks
    CROSS JOIN internal_hundred
    GROUP BY run, i
)
SELECT run, threshold, tp, fp,
       CASE WHEN tp > 0 THEN CAST(tp AS double precision) / (tp + fp) ELSE 0.0 END AS precision,
       CASE WHEN tp > 0 THEN tp / p ELSE 0.0 END AS recall,
       CASE WHEN fp > 0 THEN fp / (n - p) ELSE 0.0 END AS false_alarm_rate,
       CASE WHEN tp > 0 THEN 2 * tp / (tp + fp + p) ELSE 0.0 END AS f1
FROM counts;

CREATE VIEW internal_checkpoints AS
SELECT 1 AS rounds UNION ALL SELECT 100 UNION ALL SELECT 500 UNION ALL SELECT 1000;
