-- What each run has seen and raised.
-- Every view groups and joins by the run's name, so that WHERE run = '...' reaches the tables.

CREATE VIEW run_alerts AS
SELECT r.name AS run, a.subject, a.k, a.score, l.label, a.id, a.post,
       CASE WHEN a.run_id < r.id THEN 1 ELSE 0 END AS inherited,
       a.received_at, a.committed_at, a.published_at, a.message
FROM runs r
JOIN alerts a ON a.stream_id = r.stream_id AND a.run_id <= r.id
LEFT JOIN labels l ON l.stream_id = a.stream_id AND l.subject = a.subject;

CREATE VIEW timelines AS
SELECT r.name AS run, a.subject, a.k, a.post, a.score, a.threshold,
       a.risk, a.depression, a.stress, a.severity, a.judged, a.late,
       a.written_at, a.received_at, a.committed_at
FROM runs r
JOIN assessments a ON a.run_id = r.id;

CREATE VIEW internal_labels AS
SELECT r.name AS run, count(*) AS labelled, sum(l.label) AS positives
FROM runs r
JOIN labels l ON l.stream_id = r.stream_id
GROUP BY r.name;

CREATE VIEW run_summary AS
SELECT r.name AS run, t.name AS stream, r.model, r.policy, r.created_at,
       coalesce(seen.subjects, 0) AS subjects,
       coalesce(seen.posts, 0) AS posts,
       (SELECT count(*) FROM run_alerts a WHERE a.run = r.name) AS alerts,
       coalesce(seen.unjudged, 0) AS unjudged,
       coalesce(seen.late, 0) AS late,
       coalesce(known.labelled, 0) AS labelled,
       coalesce(known.positives, 0) AS positives,
       coalesce(seen.unlabelled, 0) AS unlabelled
FROM runs r
JOIN streams t ON t.id = r.stream_id
LEFT JOIN internal_labels known ON known.run = r.name
LEFT JOIN (
    SELECT r.name AS run, count(*) AS subjects, sum(s.posts) AS posts, sum(s.unjudged) AS unjudged,
           sum(s.late) AS late, count(*) - count(l.label) AS unlabelled
    FROM runs r
    JOIN states s ON s.run_id = r.id
    LEFT JOIN labels l ON l.stream_id = r.stream_id AND l.subject = s.subject
    GROUP BY r.name
) seen ON seen.run = r.name;
