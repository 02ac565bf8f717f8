-- The decision measures. A hit in round k costs (1 + tanh((k - deadline) / 2)) / 2, which equals the
-- published logistic form and cannot overflow.

CREATE VIEW delays AS
SELECT run, k, count(*) AS alerts,
       count(*) FILTER (WHERE label = 1) AS tp,
       count(*) FILTER (WHERE label = 0) AS fp
FROM run_alerts
GROUP BY run, k;

-- The hits and false alarms that each system adds in round k. Its first row also carries the totals.
CREATE VIEW internal_steps AS
SELECT run, 'monitor' AS system, k, tp, fp, 0 AS labelled, 0 AS positives
FROM delays
WHERE tp + fp > 0
UNION ALL
SELECT run, system, k, k * positives, k * (labelled - positives), labelled, positives
FROM internal_labels
CROSS JOIN (
    SELECT 'monitor' AS system, 0 AS k UNION ALL SELECT 'alert everyone', 1 UNION ALL SELECT 'never alert', 0
) systems;

-- Every measure after round k.
CREATE VIEW internal_metrics AS
WITH running AS (
    SELECT run, system, k, lead(k) OVER so_far AS next_k,
           CAST(sum(tp) OVER so_far AS integer) AS tp,
           CAST(sum(fp) OVER so_far AS integer) AS fp,
           CAST(sum(positives) OVER so_far AS double precision) AS p,
           CAST(sum(labelled) OVER so_far AS double precision) AS n,
           sum(tp * (1 + tanh((CAST(k AS double precision) - 5) / 2)) / 2) OVER so_far AS hits_5,
           sum(tp * (1 + tanh((CAST(k AS double precision) - 30) / 2)) / 2) OVER so_far AS hits_30,
           sum(tp * (1 + tanh((CAST(k AS double precision) - 50) / 2)) / 2) OVER so_far AS hits_50
    FROM internal_steps
    WINDOW so_far AS (PARTITION BY run, system ORDER BY k)
),
-- A running median without a self-join. Side 0 of a row says "tp hits had come by round k". Sides 1 and 2
-- ask for the round of its two middle hits, which is the least k that claims at least that many.
middles AS (
    SELECT running.*, side,
           CAST(min(k) FILTER (WHERE side = 0) OVER (
               PARTITION BY run, system ORDER BY CASE side WHEN 0 THEN tp ELSE (tp + side) / 2 END DESC
           ) AS double precision) AS middle
    FROM running
    CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1 UNION ALL SELECT 2) sides
),
medians AS (
    SELECT run, system, k, next_k, tp, fp, p, n, hits_5, hits_30, hits_50,
           fp * p / n + p - tp AS errors,
           CASE WHEN tp > 0 THEN 2 * tp / (tp + fp + p) ELSE 0.0 END AS f1,
           avg(middle) FILTER (WHERE tp > 0) AS latency_tp,
           1 - avg(tanh(0.0078 * (middle - 1) / 2)) FILTER (WHERE tp > 0) AS speed
    FROM middles
    WHERE side > 0
    GROUP BY run, system, k, next_k, tp, fp, p, n, hits_5, hits_30, hits_50
)
SELECT run, system, k, next_k, tp, fp,
       CAST(p - tp AS integer) AS fn,
       CAST(n - p - fp AS integer) AS tn,
       CASE WHEN tp > 0 THEN CAST(tp AS double precision) / (tp + fp) ELSE 0.0 END AS precision,
       CASE WHEN tp > 0 THEN tp / p ELSE 0.0 END AS recall,
       CASE WHEN fp > 0 THEN fp / (n - p) ELSE 0.0 END AS false_alarm_rate,
       f1,
       (hits_5 + errors) / n AS erde_5,
       (hits_30 + errors) / n AS erde_30,
       (hits_50 + errors) / n AS erde_50,
       latency_tp, speed,
       coalesce(f1 * speed, 0.0) AS f_latency
FROM medians;

CREATE VIEW run_metrics AS
SELECT run, system, tp, fp, fn, tn, precision, recall, f1,
       erde_5, erde_30, erde_50, latency_tp, speed, f_latency
FROM internal_metrics
WHERE next_k IS NULL;

CREATE VIEW metrics_by_k AS
SELECT run, k, tp, fp, fn, tn, precision, recall, false_alarm_rate, f1,
       erde_5, erde_30, erde_50, latency_tp, speed, f_latency
FROM internal_metrics
WHERE system = 'monitor';

CREATE VIEW internal_hundred AS
WITH RECURSIVE numbers (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i < 100)
SELECT i FROM numbers;

CREATE VIEW erde_by_deadline AS
SELECT run, system, i AS deadline,
       (sum(tp * (1 + tanh((k - i) / 2)) / 2) + sum(fp) * sum(p) / sum(n) + sum(p) - sum(tp)) / sum(n) AS erde
FROM (
    SELECT run, system, CAST(k AS double precision) AS k,
           CAST(tp AS double precision) AS tp, CAST(fp AS double precision) AS fp,
           CAST(positives AS double precision) AS p, CAST(labelled AS double precision) AS n
    FROM internal_steps
) steps
CROSS JOIN internal_hundred
WHERE i > 0
GROUP BY run, system, i;

CREATE VIEW subject_outcomes AS
-- Materialised, or a filter that looks narrow makes Postgres count the labels again for each subject.
WITH prevalence AS MATERIALIZED (
    SELECT stream_id, CAST(sum(label) AS double precision) / count(*) AS share FROM labels GROUP BY stream_id
)
SELECT run, subject, label, rounds, score, peak, k,
       CASE WHEN label = 1 AND k IS NULL THEN 'fn' WHEN label = 1 THEN 'tp'
            WHEN label = 0 AND k IS NULL THEN 'tn' WHEN label = 0 THEN 'fp' END AS outcome,
       coalesce(error, label * (1 + tanh((CAST(k AS double precision) - 5) / 2)) / 2) AS erde_5,
       coalesce(error, label * (1 + tanh((CAST(k AS double precision) - 30) / 2)) / 2) AS erde_30,
       coalesce(error, label * (1 + tanh((CAST(k AS double precision) - 50) / 2)) / 2) AS erde_50
FROM (
    SELECT r.name AS run, l.subject, l.label, coalesce(s.k, 0) AS rounds, s.score, s.peak, a.k,
           CASE WHEN a.k IS NULL THEN l.label WHEN l.label = 0 THEN p.share END AS error
    FROM runs r
    JOIN prevalence p ON p.stream_id = r.stream_id
    JOIN labels l ON l.stream_id = r.stream_id
    LEFT JOIN states s ON s.run_id = r.id AND s.subject = l.subject
    LEFT JOIN findings a ON a.run_id = r.id AND a.subject = l.subject AND a.follows IS NULL
    UNION ALL
    SELECT r.name, s.subject, NULL, s.k, s.score, s.peak, a.k, NULL
    FROM runs r
    JOIN states s ON s.run_id = r.id
    LEFT JOIN findings a ON a.run_id = r.id AND a.subject = s.subject AND a.follows IS NULL
    WHERE NOT EXISTS (SELECT 1 FROM labels l WHERE l.stream_id = r.stream_id AND l.subject = s.subject)
) subjects;
