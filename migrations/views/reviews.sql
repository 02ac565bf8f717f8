-- What a stream has told people, and what its reviewers made of that. Every run of the stream shows the same
-- notices and reviews, and only a live one has a queue.

CREATE VIEW stream_notices AS
SELECT r.name AS run, n.subject, 1 AS number, raiser.name AS raised_by, n.k, f.score, f.sign, n.id, f.post,
       n.committed_at, n.published_at, n.message
FROM runs r
JOIN alerts n ON n.stream_id = r.stream_id
JOIN findings f ON f.run_id = n.run_id AND f.subject = n.subject AND f.k = n.k
JOIN runs raiser ON raiser.id = n.run_id
UNION ALL
SELECT r.name, n.subject, n.number, raiser.name, n.k, f.score, f.sign, n.id, f.post,
       n.committed_at, n.published_at, n.message
FROM runs r
JOIN followups n ON n.stream_id = r.stream_id
JOIN findings f ON f.run_id = n.run_id AND f.subject = n.subject AND f.k = n.k
JOIN runs raiser ON raiser.id = n.run_id;

CREATE VIEW review_queue AS
SELECT r.name AS run, c.subject, c.sign, c.gravity, c.waiting_since, c.notices,
       c.notices - c.covered AS unreviewed, c.reviews,
       CASE WHEN c.taken_until > (SELECT seconds FROM internal_now) THEN c.taken_by END AS taken_by,
       CASE WHEN c.taken_until > (SELECT seconds FROM internal_now) THEN c.taken_in END AS taken_in
FROM runs r
JOIN cases c ON c.stream_id = r.stream_id AND c.waiting_since IS NOT NULL
WHERE r.role = 'live';

CREATE VIEW run_reviews AS
SELECT r.name AS run, v.subject, v.number, v.verdict, v.reviewer, v.sign, v.covers, v.wait_seconds, v.reviewed_at
FROM runs r
JOIN reviews v ON v.stream_id = r.stream_id;

-- A review that covers no more notices than the one before corrects it, and counts in its place.
CREATE VIEW internal_verdicts AS
SELECT r.name AS run, v.verdict, v.sign, v.wait_seconds, v.reviewed_at
FROM runs r
JOIN reviews v ON v.stream_id = r.stream_id
WHERE NOT EXISTS (
    SELECT 1 FROM reviews later
    WHERE later.stream_id = v.stream_id AND later.subject = v.subject AND later.number = v.number + 1
      AND later.covers = v.covers
);

CREATE VIEW review_summary AS
SELECT r.name AS run,
       (SELECT count(*) FROM review_queue q WHERE q.run = r.name) AS waiting,
       (SELECT min(waiting_since) FROM review_queue q WHERE q.run = r.name) AS oldest_at,
       coalesce(done.reviews, 0) AS reviews, coalesce(done.confirmed, 0) AS confirmed,
       coalesce(done.false_alarms, 0) AS false_alarms, coalesce(done.unsure, 0) AS unsure, done.median_seconds
FROM runs r
LEFT JOIN (
    SELECT run, count(*) AS reviews,
           count(*) FILTER (WHERE verdict = 'confirmed') AS confirmed,
           count(*) FILTER (WHERE verdict = 'false-alarm') AS false_alarms,
           count(*) FILTER (WHERE verdict = 'unsure') AS unsure,
           avg(wait_seconds) FILTER (WHERE place IN ((total + 1) / 2, total / 2 + 1)) AS median_seconds
    FROM (
        SELECT run, verdict, wait_seconds, row_number() OVER (PARTITION BY run ORDER BY wait_seconds) AS place,
               count(*) OVER (PARTITION BY run) AS total
        FROM internal_verdicts
    ) ordered
    GROUP BY run
) done ON done.run = r.name;

-- 345600 is the first Monday of 1970.
CREATE VIEW review_verdicts AS
SELECT run, 345600 + 604800 * floor((reviewed_at - 345600) / 604800) AS week_at, sign, count(*) AS reviews,
       count(*) FILTER (WHERE verdict = 'confirmed') AS confirmed,
       count(*) FILTER (WHERE verdict = 'false-alarm') AS false_alarms,
       count(*) FILTER (WHERE verdict = 'unsure') AS unsure,
       CAST(count(*) FILTER (WHERE verdict = 'confirmed') AS double precision) / count(*) AS share_confirmed,
       avg(wait_seconds) AS mean_seconds
FROM internal_verdicts
GROUP BY run, week_at, sign;
