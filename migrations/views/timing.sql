-- Wall-clock speed, in seconds.

CREATE VIEW commits AS
SELECT r.name AS run, b.committed_at, b.posts, b.committed_at - b.received_at AS lag
FROM runs r
JOIN batches b ON b.run_id = r.id;

-- The run's first and last minutes count only the seconds that it covers. No batch is quicker than its lag.
CREATE VIEW throughput AS
SELECT run, minute_at, posts,
       posts / nullif(CASE WHEN seconds > max_lag THEN seconds ELSE max_lag END, 0) AS posts_per_second, max_lag
FROM (
    SELECT run, minute_at, posts, max_lag,
           CASE WHEN ended < minute_at + 60 THEN ended ELSE minute_at + 60 END
           - CASE WHEN began > minute_at THEN began ELSE minute_at END AS seconds
    FROM (
        SELECT run, 60 * floor(committed_at / 60) AS minute_at, sum(posts) AS posts, max(lag) AS max_lag,
               min(min(committed_at - lag)) OVER (PARTITION BY run) AS began,
               max(max(committed_at)) OVER (PARTITION BY run) AS ended
        FROM commits
        GROUP BY run, minute_at
    ) minutes
) covered;

-- A percentile interpolates between the two nearest values, as percentile_cont does.
CREATE VIEW internal_latency AS
WITH waits AS (
    SELECT run, period, stage,
           CASE period WHEN 'minute' THEN 60 * floor(committed_at / 60) END AS minute_at,
           CASE stage WHEN 'committed' THEN committed_at ELSE published_at END - received_at AS seconds
    FROM run_alerts
    CROSS JOIN (SELECT 'run' AS period UNION ALL SELECT 'minute') periods
    CROSS JOIN (SELECT 'committed' AS stage UNION ALL SELECT 'published') stages
    WHERE run NOT IN (SELECT name FROM runs WHERE driver = 'decide')
),
ordered AS (
    SELECT run, period, stage, minute_at, seconds,
           CAST(row_number() OVER (peers ORDER BY seconds) - 1 AS double precision) AS i,
           CAST(count(*) OVER peers - 1 AS double precision) AS top
    FROM waits
    WHERE seconds IS NOT NULL
    WINDOW peers AS (PARTITION BY run, period, stage, minute_at)
)
SELECT run, period, stage, minute_at, count(*) AS alerts,
       sum(seconds * (1 - abs(i - 0.50 * top))) FILTER (WHERE abs(i - 0.50 * top) < 1) AS median,
       sum(seconds * (1 - abs(i - 0.95 * top))) FILTER (WHERE abs(i - 0.95 * top) < 1) AS p95,
       sum(seconds * (1 - abs(i - 0.99 * top))) FILTER (WHERE abs(i - 0.99 * top) < 1) AS p99
FROM ordered
GROUP BY run, period, stage, minute_at;

CREATE VIEW alert_latency AS
SELECT run, stage, alerts, median, p95, p99 FROM internal_latency WHERE period = 'run';

CREATE VIEW alert_latency_by_minute AS
SELECT run, minute_at, stage, alerts, median, p95, p99 FROM internal_latency WHERE period = 'minute';
