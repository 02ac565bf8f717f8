-- What each run has seen and raised.
-- Every view groups and joins by the run's name, so that WHERE run = '...' reaches the tables.

CREATE VIEW run_alerts AS
SELECT r.name AS run, f.subject, f.k, f.score, l.label, f.id, f.post,
       CASE WHEN a.run_id <> r.id THEN 1 ELSE 0 END AS inherited,
       f.received_at, f.committed_at, CASE WHEN a.run_id = r.id THEN a.published_at END AS published_at,
       f.message, f.sign
FROM runs r
JOIN findings f ON f.run_id = r.id AND f.follows IS NULL
LEFT JOIN alerts a ON a.stream_id = r.stream_id AND a.subject = f.subject
LEFT JOIN labels l ON l.stream_id = r.stream_id AND l.subject = f.subject;

CREATE VIEW run_followups AS
SELECT r.name AS run, f.subject, f.k, f.score, f.sign, f.id, f.post,
       f.received_at, f.committed_at, told.published_at, f.message
FROM runs r
JOIN findings f ON f.run_id = r.id AND f.follows IS NOT NULL
LEFT JOIN followups told ON told.id = f.id;

-- A run made by `decide` shares its source's assessments, as far as they had come by then.
CREATE VIEW timelines AS
SELECT r.name AS run, a.subject, a.k, a.post, a.score,
       CASE WHEN r.source_id IS NULL THEN a.threshold
            ELSE (SELECT threshold FROM bars b WHERE b.run_id = r.id AND b.k = a.k) END AS threshold,
       a.risk, a.depression, a.stress, a.severity, a.judged, a.late,
       a.written_at, a.received_at, a.committed_at, a.active, a.passive, a.self_harm, a.past
FROM runs r
JOIN assessments a ON a.run_id = coalesce(r.source_id, r.id)
WHERE r.source_id IS NULL OR a.k <= (SELECT k FROM states s WHERE s.run_id = r.id AND s.subject = a.subject);

CREATE VIEW shadow_differences AS
SELECT r.name AS run, live.name AS live_run, f.subject,
       CASE WHEN f.run_id = r.id THEN f.k END AS k, CASE WHEN f.run_id = live.id THEN f.k END AS live_k, l.label
FROM runs r
JOIN runs live ON live.stream_id = r.stream_id AND live.role = 'live' AND live.id <> r.id
JOIN findings f ON f.run_id IN (r.id, live.id) AND f.follows IS NULL
LEFT JOIN labels l ON l.stream_id = r.stream_id AND l.subject = f.subject
WHERE NOT EXISTS (
    SELECT 1 FROM findings other
    WHERE other.run_id = r.id + live.id - f.run_id AND other.subject = f.subject AND other.follows IS NULL
);

CREATE VIEW internal_labels AS
SELECT r.name AS run, count(*) AS labelled, sum(l.label) AS positives
FROM runs r
JOIN labels l ON l.stream_id = r.stream_id
GROUP BY r.name;

CREATE VIEW run_summary AS
SELECT r.name AS run, t.name AS stream, r.model, r.policy, r.created_at,
       coalesce(seen.subjects, 0) AS subjects,
       coalesce(seen.posts, 0) AS posts,
       (SELECT count(*) FROM findings WHERE run_id = r.id AND follows IS NULL) AS alerts,
       coalesce(seen.unjudged, 0) AS unjudged,
       coalesce(seen.late, 0) AS late,
       coalesce(known.labelled, 0) AS labelled,
       coalesce(known.positives, 0) AS positives,
       coalesce(seen.unlabelled, 0) AS unlabelled,
       r.role, r.driver, CASE WHEN r.unfinished THEN 1 ELSE 0 END AS unfinished,
       (SELECT count(*) FROM findings WHERE run_id = r.id AND follows IS NOT NULL) AS followups,
       coalesce(seen.out_of_order, 0) AS out_of_order
FROM runs r
JOIN streams t ON t.id = r.stream_id
LEFT JOIN internal_labels known ON known.run = r.name
LEFT JOIN (
    SELECT r.name AS run, count(*) AS subjects, sum(s.posts) AS posts, sum(s.unjudged) AS unjudged,
           sum(s.late) AS late, count(*) - count(l.label) AS unlabelled,
           count(*) FILTER (WHERE s.late > 0 OR s.moved) AS out_of_order
    FROM runs r
    JOIN states s ON s.run_id = r.id
    LEFT JOIN labels l ON l.stream_id = r.stream_id AND l.subject = s.subject
    GROUP BY r.name
) seen ON seen.run = r.name;
