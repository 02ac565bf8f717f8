SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.keep_final() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
            IF TG_OP <> 'DELETE' OR NOT EXISTS (SELECT 1 FROM erasing WHERE subject = OLD.subject) THEN RAISE EXCEPTION 'a committed result is final; only `earlyrisk forget` deletes one'; END IF;
            RETURN OLD;
        END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.alerts (
    stream_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL,
    run_id integer NOT NULL,
    k integer NOT NULL,
    score double precision NOT NULL,
    post text NOT NULL COLLATE pg_catalog."C",
    message text NOT NULL,
    received_at double precision NOT NULL,
    committed_at double precision NOT NULL,
    published_at double precision,
    published_to text
);
CREATE TABLE public.findings (
    run_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    k integer NOT NULL,
    id text NOT NULL,
    follows text,
    score double precision NOT NULL,
    sign text,
    post text NOT NULL COLLATE pg_catalog."C",
    received_at double precision NOT NULL,
    committed_at double precision NOT NULL,
    message text NOT NULL
);
CREATE TABLE public.labels (
    stream_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    label integer NOT NULL
);
CREATE TABLE public.runs (
    id integer NOT NULL,
    uuid text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    stream_id integer NOT NULL,
    model text NOT NULL,
    model_hash text NOT NULL,
    policy text NOT NULL,
    created_at double precision NOT NULL,
    role text DEFAULT 'live'::text NOT NULL,
    unfinished boolean DEFAULT false NOT NULL,
    driver text,
    source_id integer
)
WITH (autovacuum_analyze_threshold='0');
CREATE VIEW public.run_alerts AS
 SELECT r.name AS run,
    f.subject,
    f.k,
    f.score,
    l.label,
    f.id,
    f.post,
        CASE
            WHEN (a.run_id <> r.id) THEN 1
            ELSE 0
        END AS inherited,
    f.received_at,
    f.committed_at,
        CASE
            WHEN (a.run_id = r.id) THEN a.published_at
            ELSE NULL::double precision
        END AS published_at,
    f.message,
    f.sign
   FROM (((public.runs r
     JOIN public.findings f ON (((f.run_id = r.id) AND (f.follows IS NULL))))
     LEFT JOIN public.alerts a ON (((a.stream_id = r.stream_id) AND (a.subject = f.subject))))
     LEFT JOIN public.labels l ON (((l.stream_id = r.stream_id) AND (l.subject = f.subject))));
CREATE VIEW public.internal_latency AS
 WITH waits AS (
         SELECT run_alerts.run,
            periods.period,
            stages.stage,
                CASE periods.period
                    WHEN 'minute'::text THEN ((60)::double precision * floor((run_alerts.committed_at / (60)::double precision)))
                    ELSE NULL::double precision
                END AS minute_at,
            (
                CASE stages.stage
                    WHEN 'committed'::text THEN run_alerts.committed_at
                    ELSE run_alerts.published_at
                END - run_alerts.received_at) AS seconds
           FROM ((public.run_alerts
             CROSS JOIN ( SELECT 'run'::text AS period
                UNION ALL
                 SELECT 'minute'::text) periods)
             CROSS JOIN ( SELECT 'committed'::text AS stage
                UNION ALL
                 SELECT 'published'::text) stages)
          WHERE (NOT (run_alerts.run IN ( SELECT runs.name
                   FROM public.runs
                  WHERE (runs.driver = 'decide'::text))))
        ), ordered AS (
         SELECT waits.run,
            waits.period,
            waits.stage,
            waits.minute_at,
            waits.seconds,
            ((row_number() OVER (peers ORDER BY waits.seconds) - 1))::double precision AS i,
            ((count(*) OVER peers - 1))::double precision AS top
           FROM waits
          WHERE (waits.seconds IS NOT NULL)
          WINDOW peers AS (PARTITION BY waits.run, waits.period, waits.stage, waits.minute_at)
        )
 SELECT ordered.run,
    ordered.period,
    ordered.stage,
    ordered.minute_at,
    count(*) AS alerts,
    sum((ordered.seconds * ((1)::double precision - abs((ordered.i - ((0.50)::double precision * ordered.top)))))) FILTER (WHERE (abs((ordered.i - ((0.50)::double precision * ordered.top))) < (1)::double precision)) AS median,
    sum((ordered.seconds * ((1)::double precision - abs((ordered.i - ((0.95)::double precision * ordered.top)))))) FILTER (WHERE (abs((ordered.i - ((0.95)::double precision * ordered.top))) < (1)::double precision)) AS p95,
    sum((ordered.seconds * ((1)::double precision - abs((ordered.i - ((0.99)::double precision * ordered.top)))))) FILTER (WHERE (abs((ordered.i - ((0.99)::double precision * ordered.top))) < (1)::double precision)) AS p99
   FROM ordered
  GROUP BY ordered.run, ordered.period, ordered.stage, ordered.minute_at;
CREATE VIEW public.alert_latency AS
 SELECT internal_latency.run,
    internal_latency.stage,
    internal_latency.alerts,
    internal_latency.median,
    internal_latency.p95,
    internal_latency.p99
   FROM public.internal_latency
  WHERE (internal_latency.period = 'run'::text);
CREATE VIEW public.alert_latency_by_minute AS
 SELECT internal_latency.run,
    internal_latency.minute_at,
    internal_latency.stage,
    internal_latency.alerts,
    internal_latency.median,
    internal_latency.p95,
    internal_latency.p99
   FROM public.internal_latency
  WHERE (internal_latency.period = 'minute'::text);
CREATE TABLE public.assessments (
    run_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    k integer NOT NULL,
    post text NOT NULL COLLATE pg_catalog."C",
    content_hash bigint NOT NULL,
    score double precision NOT NULL,
    threshold double precision,
    risk double precision,
    depression double precision,
    stress double precision,
    severity integer,
    judged boolean NOT NULL,
    late boolean NOT NULL,
    written_at double precision,
    received_at double precision NOT NULL,
    committed_at double precision NOT NULL,
    active double precision,
    passive double precision,
    self_harm double precision,
    past double precision
);
CREATE TABLE public.bars (
    run_id integer NOT NULL,
    k integer NOT NULL,
    threshold double precision
);
CREATE TABLE public.batches (
    run_id integer NOT NULL,
    posts integer NOT NULL,
    received_at double precision NOT NULL,
    committed_at double precision NOT NULL
);
CREATE TABLE public.cases (
    stream_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    alert_id text NOT NULL,
    notices integer NOT NULL,
    last_run_id integer NOT NULL,
    last_k integer NOT NULL,
    last_written_at double precision,
    last_sign text,
    covered integer NOT NULL,
    reviews integer NOT NULL,
    sign text,
    gravity integer NOT NULL,
    waiting_since double precision,
    taken_by text,
    taken_until double precision,
    taken_in text
);
CREATE VIEW public.commits AS
 SELECT r.name AS run,
    b.committed_at,
    b.posts,
    (b.committed_at - b.received_at) AS lag
   FROM (public.runs r
     JOIN public.batches b ON ((b.run_id = r.id)));
CREATE VIEW public.delays AS
 SELECT run_alerts.run,
    run_alerts.k,
    count(*) AS alerts,
    count(*) FILTER (WHERE (run_alerts.label = 1)) AS tp,
    count(*) FILTER (WHERE (run_alerts.label = 0)) AS fp
   FROM public.run_alerts
  GROUP BY run_alerts.run, run_alerts.k;
CREATE TABLE public.deliveries (
    stream_id integer NOT NULL,
    follower text NOT NULL,
    id text NOT NULL,
    delivered_at double precision,
    error text
);
CREATE TABLE public.erasing (
    subject text NOT NULL COLLATE pg_catalog."C"
);
CREATE VIEW public.internal_hundred AS
 WITH RECURSIVE numbers(i) AS (
         SELECT 0 AS "?column?"
        UNION ALL
         SELECT (numbers_1.i + 1)
           FROM numbers numbers_1
          WHERE (numbers_1.i < 100)
        )
 SELECT numbers.i
   FROM numbers;
CREATE VIEW public.internal_labels AS
 SELECT r.name AS run,
    count(*) AS labelled,
    sum(l.label) AS positives
   FROM (public.runs r
     JOIN public.labels l ON ((l.stream_id = r.stream_id)))
  GROUP BY r.name;
CREATE VIEW public.internal_steps AS
 SELECT delays.run,
    'monitor'::text AS system,
    delays.k,
    delays.tp,
    delays.fp,
    0 AS labelled,
    0 AS positives
   FROM public.delays
  WHERE ((delays.tp + delays.fp) > 0)
UNION ALL
 SELECT internal_labels.run,
    systems.system,
    systems.k,
    (systems.k * internal_labels.positives) AS tp,
    (systems.k * (internal_labels.labelled - internal_labels.positives)) AS fp,
    internal_labels.labelled,
    internal_labels.positives
   FROM (public.internal_labels
     CROSS JOIN ( SELECT 'monitor'::text AS system,
            0 AS k
        UNION ALL
         SELECT 'alert everyone'::text,
            1
        UNION ALL
         SELECT 'never alert'::text,
            0) systems);
CREATE VIEW public.erde_by_deadline AS
 SELECT steps.run,
    steps.system,
    internal_hundred.i AS deadline,
    ((((sum(((steps.tp * ((1)::double precision + tanh(((steps.k - (internal_hundred.i)::double precision) / (2)::double precision)))) / (2)::double precision)) + ((sum(steps.fp) * sum(steps.p)) / sum(steps.n))) + sum(steps.p)) - sum(steps.tp)) / sum(steps.n)) AS erde
   FROM (( SELECT internal_steps.run,
            internal_steps.system,
            (internal_steps.k)::double precision AS k,
            (internal_steps.tp)::double precision AS tp,
            (internal_steps.fp)::double precision AS fp,
            (internal_steps.positives)::double precision AS p,
            (internal_steps.labelled)::double precision AS n
           FROM public.internal_steps) steps
     CROSS JOIN public.internal_hundred)
  WHERE (internal_hundred.i > 0)
  GROUP BY steps.run, steps.system, internal_hundred.i;
CREATE TABLE public.excerpts (
    run_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    k integer NOT NULL,
    place integer NOT NULL,
    text text NOT NULL
);
CREATE TABLE public.followers (
    stream_id integer NOT NULL,
    name text NOT NULL,
    receiver text NOT NULL,
    retired boolean NOT NULL
);
CREATE TABLE public.followups (
    stream_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    id text NOT NULL,
    run_id integer NOT NULL,
    k integer NOT NULL,
    message text NOT NULL,
    committed_at double precision NOT NULL,
    published_at double precision,
    published_to text
);
CREATE TABLE public.forgotten (
    digest text NOT NULL,
    forget_key text DEFAULT 'ac15fcb1a73e110cd08d635ed61b2e3a854747fcc2d3ecee4b69c4f77e12e431'::text NOT NULL
);
CREATE VIEW public.internal_checkpoints AS
 SELECT 1 AS rounds
UNION ALL
 SELECT 100 AS rounds
UNION ALL
 SELECT 500 AS rounds
UNION ALL
 SELECT 1000 AS rounds;
CREATE VIEW public.internal_gains AS
 SELECT internal_hundred.i AS place,
        CASE
            WHEN (internal_hundred.i > 2) THEN (ln((2)::double precision) / ln((internal_hundred.i)::double precision))
            ELSE (1.0)::double precision
        END AS gain
   FROM public.internal_hundred
  WHERE (internal_hundred.i > 0);
CREATE TABLE public.states (
    run_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    k integer NOT NULL,
    posts integer NOT NULL,
    unjudged integer NOT NULL,
    late integer NOT NULL,
    score double precision NOT NULL,
    peak double precision NOT NULL,
    state bytea NOT NULL,
    moved boolean NOT NULL
);
CREATE VIEW public.internal_leaders AS
 SELECT r.name AS run,
    leaders.rounds,
    leaders.place,
    leaders.label
   FROM (public.runs r
     CROSS JOIN LATERAL ( WITH subjects AS MATERIALIZED (
                 SELECT facts.subject,
                    max(facts.label) AS label,
                    max(facts.seen) AS seen,
                    COALESCE(max(facts.score) FILTER (WHERE (facts.k = 0)), ('-1'::integer)::double precision) AS latest,
                    max(facts.score) FILTER (WHERE (facts.k = 1)) AS at_1,
                    max(facts.score) FILTER (WHERE (facts.k = 100)) AS at_100,
                    max(facts.score) FILTER (WHERE (facts.k = 500)) AS at_500,
                    max(facts.score) FILTER (WHERE (facts.k = 1000)) AS at_1000
                   FROM ( SELECT states.subject,
                            NULL::integer AS label,
                            0 AS k,
                            states.score,
                            states.k AS seen
                           FROM public.states
                          WHERE (states.run_id = r.id)
                        UNION ALL
                         SELECT assessments.subject,
                            NULL::integer,
                            assessments.k,
                            assessments.score,
                            NULL::integer
                           FROM public.assessments
                          WHERE ((assessments.run_id = COALESCE(r.source_id, r.id)) AND (assessments.k = ANY (ARRAY[1, 100, 500, 1000])))
                        UNION ALL
                         SELECT labels.subject,
                            labels.label,
                            NULL::integer,
                            NULL::double precision,
                            NULL::integer
                           FROM public.labels
                          WHERE (labels.stream_id = r.stream_id)) facts
                  GROUP BY facts.subject
                 HAVING (max(facts.label) IS NOT NULL)
                )
         SELECT internal_checkpoints.rounds,
            row_number() OVER (PARTITION BY internal_checkpoints.rounds ORDER BY top.score DESC, top.subject) AS place,
            top.label
           FROM (public.internal_checkpoints
             CROSS JOIN LATERAL ( SELECT subjects.subject,
                    subjects.label,
                        CASE
                            WHEN (subjects.seen > internal_checkpoints.rounds) THEN
                            CASE internal_checkpoints.rounds
                                WHEN 1 THEN subjects.at_1
                                WHEN 100 THEN subjects.at_100
                                WHEN 500 THEN subjects.at_500
                                ELSE subjects.at_1000
                            END
                            ELSE subjects.latest
                        END AS score
                   FROM subjects
                  ORDER BY
                        CASE
                            WHEN (subjects.seen > internal_checkpoints.rounds) THEN
                            CASE internal_checkpoints.rounds
                                WHEN 1 THEN subjects.at_1
                                WHEN 100 THEN subjects.at_100
                                WHEN 500 THEN subjects.at_500
                                ELSE subjects.at_1000
                            END
                            ELSE subjects.latest
                        END DESC, subjects.subject
                 LIMIT 100) top)) leaders);
CREATE VIEW public.internal_metrics AS
 WITH running AS (
         SELECT internal_steps.run,
            internal_steps.system,
            internal_steps.k,
            lead(internal_steps.k) OVER so_far AS next_k,
            (sum(internal_steps.tp) OVER so_far)::integer AS tp,
            (sum(internal_steps.fp) OVER so_far)::integer AS fp,
            (sum(internal_steps.positives) OVER so_far)::double precision AS p,
            (sum(internal_steps.labelled) OVER so_far)::double precision AS n,
            sum((((internal_steps.tp)::double precision * ((1)::double precision + tanh((((internal_steps.k)::double precision - (5)::double precision) / (2)::double precision)))) / (2)::double precision)) OVER so_far AS hits_5,
            sum((((internal_steps.tp)::double precision * ((1)::double precision + tanh((((internal_steps.k)::double precision - (30)::double precision) / (2)::double precision)))) / (2)::double precision)) OVER so_far AS hits_30,
            sum((((internal_steps.tp)::double precision * ((1)::double precision + tanh((((internal_steps.k)::double precision - (50)::double precision) / (2)::double precision)))) / (2)::double precision)) OVER so_far AS hits_50
           FROM public.internal_steps
          WINDOW so_far AS (PARTITION BY internal_steps.run, internal_steps.system ORDER BY internal_steps.k)
        ), middles AS (
         SELECT running.run,
            running.system,
            running.k,
            running.next_k,
            running.tp,
            running.fp,
            running.p,
            running.n,
            running.hits_5,
            running.hits_30,
            running.hits_50,
            sides.side,
            (min(running.k) FILTER (WHERE (sides.side = 0)) OVER (PARTITION BY running.run, running.system ORDER BY
                CASE sides.side
                    WHEN 0 THEN running.tp
                    ELSE ((running.tp + sides.side) / 2)
                END DESC))::double precision AS middle
           FROM (running
             CROSS JOIN ( SELECT 0 AS side
                UNION ALL
                 SELECT 1
                UNION ALL
                 SELECT 2) sides)
        ), medians AS (
         SELECT middles.run,
            middles.system,
            middles.k,
            middles.next_k,
            middles.tp,
            middles.fp,
            middles.p,
            middles.n,
            middles.hits_5,
            middles.hits_30,
            middles.hits_50,
            (((((middles.fp)::double precision * middles.p) / middles.n) + middles.p) - (middles.tp)::double precision) AS errors,
                CASE
                    WHEN (middles.tp > 0) THEN (((2 * middles.tp))::double precision / (((middles.tp + middles.fp))::double precision + middles.p))
                    ELSE (0.0)::double precision
                END AS f1,
            avg(middles.middle) FILTER (WHERE (middles.tp > 0)) AS latency_tp,
            ((1)::double precision - avg(tanh((((0.0078)::double precision * (middles.middle - (1)::double precision)) / (2)::double precision))) FILTER (WHERE (middles.tp > 0))) AS speed
           FROM middles
          WHERE (middles.side > 0)
          GROUP BY middles.run, middles.system, middles.k, middles.next_k, middles.tp, middles.fp, middles.p, middles.n, middles.hits_5, middles.hits_30, middles.hits_50
        )
 SELECT medians.run,
    medians.system,
    medians.k,
    medians.next_k,
    medians.tp,
    medians.fp,
    ((medians.p - (medians.tp)::double precision))::integer AS fn,
    (((medians.n - medians.p) - (medians.fp)::double precision))::integer AS tn,
        CASE
            WHEN (medians.tp > 0) THEN ((medians.tp)::double precision / ((medians.tp + medians.fp))::double precision)
            ELSE (0.0)::double precision
        END AS "precision",
        CASE
            WHEN (medians.tp > 0) THEN ((medians.tp)::double precision / medians.p)
            ELSE (0.0)::double precision
        END AS recall,
        CASE
            WHEN (medians.fp > 0) THEN ((medians.fp)::double precision / (medians.n - medians.p))
            ELSE (0.0)::double precision
        END AS false_alarm_rate,
    medians.f1,
    ((medians.hits_5 + medians.errors) / medians.n) AS erde_5,
    ((medians.hits_30 + medians.errors) / medians.n) AS erde_30,
    ((medians.hits_50 + medians.errors) / medians.n) AS erde_50,
    medians.latency_tp,
    medians.speed,
    COALESCE((medians.f1 * medians.speed), (0.0)::double precision) AS f_latency
   FROM medians;
CREATE VIEW public.internal_now AS
 SELECT (EXTRACT(epoch FROM statement_timestamp()))::double precision AS seconds;
CREATE TABLE public.reviews (
    stream_id integer NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    id text,
    verdict text NOT NULL,
    reviewer text,
    covers integer NOT NULL,
    sign text,
    wait_seconds double precision NOT NULL,
    reviewed_at double precision NOT NULL,
    note text
);
CREATE VIEW public.internal_verdicts AS
 SELECT r.name AS run,
    v.verdict,
    v.sign,
    v.wait_seconds,
    v.reviewed_at
   FROM (public.runs r
     JOIN public.reviews v ON ((v.stream_id = r.stream_id)))
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.reviews later
          WHERE ((later.stream_id = v.stream_id) AND (later.subject = v.subject) AND (later.number = (v.number + 1)) AND (later.covers = v.covers)))));
CREATE VIEW public.metrics_by_k AS
 SELECT internal_metrics.run,
    internal_metrics.k,
    internal_metrics.tp,
    internal_metrics.fp,
    internal_metrics.fn,
    internal_metrics.tn,
    internal_metrics."precision",
    internal_metrics.recall,
    internal_metrics.false_alarm_rate,
    internal_metrics.f1,
    internal_metrics.erde_5,
    internal_metrics.erde_30,
    internal_metrics.erde_50,
    internal_metrics.latency_tp,
    internal_metrics.speed,
    internal_metrics.f_latency
   FROM public.internal_metrics
  WHERE (internal_metrics.system = 'monitor'::text);
CREATE TABLE public.offsets (
    run_id integer NOT NULL,
    topic_id text NOT NULL,
    partition integer NOT NULL,
    next_offset bigint NOT NULL,
    missed bigint NOT NULL
);
CREATE TABLE public.read_marks (
    run_id integer NOT NULL,
    topic_id text NOT NULL,
    partition integer NOT NULL,
    marked_at double precision NOT NULL,
    next_offset bigint NOT NULL
);
CREATE TABLE public.rejections (
    stream_id integer NOT NULL,
    id text NOT NULL,
    subject text COLLATE pg_catalog."C",
    reason text NOT NULL,
    message text NOT NULL,
    committed_at double precision NOT NULL,
    published_at double precision,
    published_to text
);
CREATE VIEW public.review_queue AS
 SELECT r.name AS run,
    c.subject,
    c.sign,
    c.gravity,
    c.waiting_since,
    c.notices,
    (c.notices - c.covered) AS unreviewed,
    c.reviews,
        CASE
            WHEN (c.taken_until > ( SELECT internal_now.seconds
               FROM public.internal_now)) THEN c.taken_by
            ELSE NULL::text
        END AS taken_by,
        CASE
            WHEN (c.taken_until > ( SELECT internal_now.seconds
               FROM public.internal_now)) THEN c.taken_in
            ELSE NULL::text
        END AS taken_in
   FROM (public.runs r
     JOIN public.cases c ON (((c.stream_id = r.stream_id) AND (c.waiting_since IS NOT NULL))))
  WHERE (r.role = 'live'::text);
CREATE VIEW public.review_summary AS
 SELECT r.name AS run,
    ( SELECT count(*) AS count
           FROM public.review_queue q
          WHERE (q.run = r.name)) AS waiting,
    ( SELECT min(q.waiting_since) AS min
           FROM public.review_queue q
          WHERE (q.run = r.name)) AS oldest_at,
    COALESCE(done.reviews, (0)::bigint) AS reviews,
    COALESCE(done.confirmed, (0)::bigint) AS confirmed,
    COALESCE(done.false_alarms, (0)::bigint) AS false_alarms,
    COALESCE(done.unsure, (0)::bigint) AS unsure,
    done.median_seconds
   FROM (public.runs r
     LEFT JOIN ( SELECT ordered.run,
            count(*) AS reviews,
            count(*) FILTER (WHERE (ordered.verdict = 'confirmed'::text)) AS confirmed,
            count(*) FILTER (WHERE (ordered.verdict = 'false-alarm'::text)) AS false_alarms,
            count(*) FILTER (WHERE (ordered.verdict = 'unsure'::text)) AS unsure,
            avg(ordered.wait_seconds) FILTER (WHERE ((ordered.place = ((ordered.total + 1) / 2)) OR (ordered.place = ((ordered.total / 2) + 1)))) AS median_seconds
           FROM ( SELECT internal_verdicts.run,
                    internal_verdicts.verdict,
                    internal_verdicts.wait_seconds,
                    row_number() OVER (PARTITION BY internal_verdicts.run ORDER BY internal_verdicts.wait_seconds) AS place,
                    count(*) OVER (PARTITION BY internal_verdicts.run) AS total
                   FROM public.internal_verdicts) ordered
          GROUP BY ordered.run) done ON ((done.run = r.name)));
CREATE VIEW public.review_verdicts AS
 SELECT internal_verdicts.run,
    ((345600)::double precision + ((604800)::double precision * floor(((internal_verdicts.reviewed_at - (345600)::double precision) / (604800)::double precision)))) AS week_at,
    internal_verdicts.sign,
    count(*) AS reviews,
    count(*) FILTER (WHERE (internal_verdicts.verdict = 'confirmed'::text)) AS confirmed,
    count(*) FILTER (WHERE (internal_verdicts.verdict = 'false-alarm'::text)) AS false_alarms,
    count(*) FILTER (WHERE (internal_verdicts.verdict = 'unsure'::text)) AS unsure,
    ((count(*) FILTER (WHERE (internal_verdicts.verdict = 'confirmed'::text)))::double precision / (count(*))::double precision) AS share_confirmed,
    avg(internal_verdicts.wait_seconds) AS mean_seconds
   FROM public.internal_verdicts
  GROUP BY internal_verdicts.run, ((345600)::double precision + ((604800)::double precision * floor(((internal_verdicts.reviewed_at - (345600)::double precision) / (604800)::double precision)))), internal_verdicts.sign;
CREATE VIEW public.run_followups AS
 SELECT r.name AS run,
    f.subject,
    f.k,
    f.score,
    f.sign,
    f.id,
    f.post,
    f.received_at,
    f.committed_at,
    told.published_at,
    f.message
   FROM ((public.runs r
     JOIN public.findings f ON (((f.run_id = r.id) AND (f.follows IS NOT NULL))))
     LEFT JOIN public.followups told ON ((told.id = f.id)));
CREATE VIEW public.run_metrics AS
 SELECT internal_metrics.run,
    internal_metrics.system,
    internal_metrics.tp,
    internal_metrics.fp,
    internal_metrics.fn,
    internal_metrics.tn,
    internal_metrics."precision",
    internal_metrics.recall,
    internal_metrics.f1,
    internal_metrics.erde_5,
    internal_metrics.erde_30,
    internal_metrics.erde_50,
    internal_metrics.latency_tp,
    internal_metrics.speed,
    internal_metrics.f_latency
   FROM public.internal_metrics
  WHERE (internal_metrics.next_k IS NULL);
CREATE VIEW public.run_rankings AS
 SELECT sums.run,
    sums.rounds,
    sums.p_at_10,
    COALESCE((sums.dcg_10 / ( SELECT sum(internal_gains.gain) AS sum
           FROM public.internal_gains
          WHERE ((internal_gains.place <= sums.positives) AND (internal_gains.place <= 10)))), (0.0)::double precision) AS ndcg_at_10,
    COALESCE((sums.dcg_100 / ( SELECT sum(internal_gains.gain) AS sum
           FROM public.internal_gains
          WHERE (internal_gains.place <= sums.positives))), (0.0)::double precision) AS ndcg_at_100
   FROM ( SELECT found.run,
            found.rounds,
            ( SELECT count(*) AS count
                   FROM ( SELECT 1 AS "?column?"
                           FROM (public.runs r
                             JOIN public.labels l ON ((l.stream_id = r.stream_id)))
                          WHERE ((r.name = found.run) AND (l.label = 1))
                         LIMIT 100) enough) AS positives,
            ((sum(found.label) FILTER (WHERE (found.place <= 10)))::double precision / (10)::double precision) AS p_at_10,
            sum(((found.label)::double precision * found.gain)) FILTER (WHERE (found.place <= 10)) AS dcg_10,
            sum(((found.label)::double precision * found.gain)) AS dcg_100
           FROM ( SELECT leader.run,
                    leader.rounds,
                    leader.place,
                    leader.label,
                    ( SELECT g.gain
                           FROM public.internal_gains g
                          WHERE (g.place = leader.place)) AS gain
                   FROM public.internal_leaders leader) found
          GROUP BY found.run, found.rounds) sums;
CREATE VIEW public.run_reviews AS
 SELECT r.name AS run,
    v.subject,
    v.number,
    v.verdict,
    v.reviewer,
    v.sign,
    v.covers,
    v.wait_seconds,
    v.reviewed_at
   FROM (public.runs r
     JOIN public.reviews v ON ((v.stream_id = r.stream_id)));
CREATE TABLE public.streams (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    keep_posts double precision
);
CREATE VIEW public.run_summary AS
 SELECT r.name AS run,
    t.name AS stream,
    r.model,
    r.policy,
    r.created_at,
    COALESCE(seen.subjects, (0)::bigint) AS subjects,
    COALESCE(seen.posts, (0)::bigint) AS posts,
    ( SELECT count(*) AS count
           FROM public.findings
          WHERE ((findings.run_id = r.id) AND (findings.follows IS NULL))) AS alerts,
    COALESCE(seen.unjudged, (0)::bigint) AS unjudged,
    COALESCE(seen.late, (0)::bigint) AS late,
    COALESCE(known.labelled, (0)::bigint) AS labelled,
    COALESCE(known.positives, (0)::bigint) AS positives,
    COALESCE(seen.unlabelled, (0)::bigint) AS unlabelled,
    r.role,
    r.driver,
        CASE
            WHEN r.unfinished THEN 1
            ELSE 0
        END AS unfinished,
    ( SELECT count(*) AS count
           FROM public.findings
          WHERE ((findings.run_id = r.id) AND (findings.follows IS NOT NULL))) AS followups,
    COALESCE(seen.out_of_order, (0)::bigint) AS out_of_order
   FROM (((public.runs r
     JOIN public.streams t ON ((t.id = r.stream_id)))
     LEFT JOIN public.internal_labels known ON ((known.run = r.name)))
     LEFT JOIN ( SELECT r_1.name AS run,
            count(*) AS subjects,
            sum(s.posts) AS posts,
            sum(s.unjudged) AS unjudged,
            sum(s.late) AS late,
            (count(*) - count(l.label)) AS unlabelled,
            count(*) FILTER (WHERE ((s.late > 0) OR s.moved)) AS out_of_order
           FROM ((public.runs r_1
             JOIN public.states s ON ((s.run_id = r_1.id)))
             LEFT JOIN public.labels l ON (((l.stream_id = r_1.stream_id) AND (l.subject = s.subject))))
          GROUP BY r_1.name) seen ON ((seen.run = r.name)));
CREATE SEQUENCE public.runs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;
CREATE TABLE public.secrets (
    forget_key text NOT NULL,
    own boolean DEFAULT true NOT NULL
);
CREATE VIEW public.shadow_differences AS
 SELECT r.name AS run,
    live.name AS live_run,
    f.subject,
        CASE
            WHEN (f.run_id = r.id) THEN f.k
            ELSE NULL::integer
        END AS k,
        CASE
            WHEN (f.run_id = live.id) THEN f.k
            ELSE NULL::integer
        END AS live_k,
    l.label
   FROM (((public.runs r
     JOIN public.runs live ON (((live.stream_id = r.stream_id) AND (live.role = 'live'::text) AND (live.id <> r.id))))
     JOIN public.findings f ON ((((f.run_id = r.id) OR (f.run_id = live.id)) AND (f.follows IS NULL))))
     LEFT JOIN public.labels l ON (((l.stream_id = r.stream_id) AND (l.subject = f.subject))))
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.findings other
          WHERE ((other.run_id = ((r.id + live.id) - f.run_id)) AND (other.subject = f.subject) AND (other.follows IS NULL)))));
CREATE VIEW public.stream_notices AS
 SELECT r.name AS run,
    n.subject,
    1 AS number,
    raiser.name AS raised_by,
    n.k,
    f.score,
    f.sign,
    n.id,
    f.post,
    n.committed_at,
    n.published_at,
    n.message
   FROM (((public.runs r
     JOIN public.alerts n ON ((n.stream_id = r.stream_id)))
     JOIN public.findings f ON (((f.run_id = n.run_id) AND (f.subject = n.subject) AND (f.k = n.k))))
     JOIN public.runs raiser ON ((raiser.id = n.run_id)))
UNION ALL
 SELECT r.name AS run,
    n.subject,
    n.number,
    raiser.name AS raised_by,
    n.k,
    f.score,
    f.sign,
    n.id,
    f.post,
    n.committed_at,
    n.published_at,
    n.message
   FROM (((public.runs r
     JOIN public.followups n ON ((n.stream_id = r.stream_id)))
     JOIN public.findings f ON (((f.run_id = n.run_id) AND (f.subject = n.subject) AND (f.k = n.k))))
     JOIN public.runs raiser ON ((raiser.id = n.run_id)));
CREATE SEQUENCE public.streams_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.streams_id_seq OWNED BY public.streams.id;
CREATE VIEW public.subject_outcomes AS
 WITH prevalence AS MATERIALIZED (
         SELECT labels.stream_id,
            ((sum(labels.label))::double precision / (count(*))::double precision) AS share
           FROM public.labels
          GROUP BY labels.stream_id
        )
 SELECT subjects.run,
    subjects.subject,
    subjects.label,
    subjects.rounds,
    subjects.score,
    subjects.peak,
    subjects.k,
        CASE
            WHEN ((subjects.label = 1) AND (subjects.k IS NULL)) THEN 'fn'::text
            WHEN (subjects.label = 1) THEN 'tp'::text
            WHEN ((subjects.label = 0) AND (subjects.k IS NULL)) THEN 'tn'::text
            WHEN (subjects.label = 0) THEN 'fp'::text
            ELSE NULL::text
        END AS outcome,
    COALESCE(subjects.error, (((subjects.label)::double precision * ((1)::double precision + tanh((((subjects.k)::double precision - (5)::double precision) / (2)::double precision)))) / (2)::double precision)) AS erde_5,
    COALESCE(subjects.error, (((subjects.label)::double precision * ((1)::double precision + tanh((((subjects.k)::double precision - (30)::double precision) / (2)::double precision)))) / (2)::double precision)) AS erde_30,
    COALESCE(subjects.error, (((subjects.label)::double precision * ((1)::double precision + tanh((((subjects.k)::double precision - (50)::double precision) / (2)::double precision)))) / (2)::double precision)) AS erde_50
   FROM ( SELECT r.name AS run,
            l.subject,
            l.label,
            COALESCE(s.k, 0) AS rounds,
            s.score,
            s.peak,
            a.k,
                CASE
                    WHEN (a.k IS NULL) THEN (l.label)::double precision
                    WHEN (l.label = 0) THEN p.share
                    ELSE NULL::double precision
                END AS error
           FROM ((((public.runs r
             JOIN prevalence p ON ((p.stream_id = r.stream_id)))
             JOIN public.labels l ON ((l.stream_id = r.stream_id)))
             LEFT JOIN public.states s ON (((s.run_id = r.id) AND (s.subject = l.subject))))
             LEFT JOIN public.findings a ON (((a.run_id = r.id) AND (a.subject = l.subject) AND (a.follows IS NULL))))
        UNION ALL
         SELECT r.name,
            s.subject,
            NULL::integer,
            s.k,
            s.score,
            s.peak,
            a.k,
            NULL::double precision
           FROM ((public.runs r
             JOIN public.states s ON ((s.run_id = r.id)))
             LEFT JOIN public.findings a ON (((a.run_id = r.id) AND (a.subject = s.subject) AND (a.follows IS NULL))))
          WHERE (NOT (EXISTS ( SELECT 1
                   FROM public.labels l
                  WHERE ((l.stream_id = r.stream_id) AND (l.subject = s.subject)))))) subjects;
CREATE VIEW public.threshold_curve AS
 WITH peaks AS (
         SELECT r.name AS run,
            count(*) AS subjects,
            sum(l.label) AS positives,
            (round(((100)::double precision * s.peak)) - (
                CASE
                    WHEN (s.peak < (round(((100)::double precision * s.peak)) / (100)::double precision)) THEN 1
                    ELSE 0
                END)::double precision) AS reached
           FROM ((public.runs r
             JOIN public.labels l ON ((l.stream_id = r.stream_id)))
             LEFT JOIN public.states s ON (((s.run_id = r.id) AND (s.subject = l.subject))))
          GROUP BY r.name, (round(((100)::double precision * s.peak)) - (
                CASE
                    WHEN (s.peak < (round(((100)::double precision * s.peak)) / (100)::double precision)) THEN 1
                    ELSE 0
                END)::double precision)
        ), counts AS (
         SELECT peaks.run,
            ((internal_hundred.i)::double precision / (100)::double precision) AS threshold,
            (sum(
                CASE
                    WHEN (peaks.reached >= (internal_hundred.i)::double precision) THEN peaks.positives
                    ELSE (0)::bigint
                END))::integer AS tp,
            (sum(
                CASE
                    WHEN (peaks.reached >= (internal_hundred.i)::double precision) THEN (peaks.subjects - peaks.positives)
                    ELSE (0)::bigint
                END))::integer AS fp,
            (sum(peaks.positives))::double precision AS p,
            (sum(peaks.subjects))::double precision AS n
           FROM (peaks
             CROSS JOIN public.internal_hundred)
          GROUP BY peaks.run, internal_hundred.i
        )
 SELECT counts.run,
    counts.threshold,
    counts.tp,
    counts.fp,
        CASE
            WHEN (counts.tp > 0) THEN ((counts.tp)::double precision / ((counts.tp + counts.fp))::double precision)
            ELSE (0.0)::double precision
        END AS "precision",
        CASE
            WHEN (counts.tp > 0) THEN ((counts.tp)::double precision / counts.p)
            ELSE (0.0)::double precision
        END AS recall,
        CASE
            WHEN (counts.fp > 0) THEN ((counts.fp)::double precision / (counts.n - counts.p))
            ELSE (0.0)::double precision
        END AS false_alarm_rate,
        CASE
            WHEN (counts.tp > 0) THEN (((2 * counts.tp))::double precision / (((counts.tp + counts.fp))::double precision + counts.p))
            ELSE (0.0)::double precision
        END AS f1
   FROM counts;
CREATE VIEW public.throughput AS
 SELECT covered.run,
    covered.minute_at,
    covered.posts,
    ((covered.posts)::double precision / NULLIF(
        CASE
            WHEN (covered.seconds > covered.max_lag) THEN covered.seconds
            ELSE covered.max_lag
        END, (0)::double precision)) AS posts_per_second,
    covered.max_lag
   FROM ( SELECT minutes.run,
            minutes.minute_at,
            minutes.posts,
            minutes.max_lag,
            (
                CASE
                    WHEN (minutes.ended < (minutes.minute_at + (60)::double precision)) THEN minutes.ended
                    ELSE (minutes.minute_at + (60)::double precision)
                END -
                CASE
                    WHEN (minutes.began > minutes.minute_at) THEN minutes.began
                    ELSE minutes.minute_at
                END) AS seconds
           FROM ( SELECT commits.run,
                    ((60)::double precision * floor((commits.committed_at / (60)::double precision))) AS minute_at,
                    sum(commits.posts) AS posts,
                    max(commits.lag) AS max_lag,
                    min(min((commits.committed_at - commits.lag))) OVER (PARTITION BY commits.run) AS began,
                    max(max(commits.committed_at)) OVER (PARTITION BY commits.run) AS ended
                   FROM public.commits
                  GROUP BY commits.run, ((60)::double precision * floor((commits.committed_at / (60)::double precision)))) minutes) covered;
CREATE VIEW public.timelines AS
 SELECT r.name AS run,
    a.subject,
    a.k,
    a.post,
    a.score,
        CASE
            WHEN (r.source_id IS NULL) THEN a.threshold
            ELSE ( SELECT b.threshold
               FROM public.bars b
              WHERE ((b.run_id = r.id) AND (b.k = a.k)))
        END AS threshold,
    a.risk,
    a.depression,
    a.stress,
    a.severity,
    a.judged,
    a.late,
    a.written_at,
    a.received_at,
    a.committed_at,
    a.active,
    a.passive,
    a.self_harm,
    a.past
   FROM (public.runs r
     JOIN public.assessments a ON ((a.run_id = COALESCE(r.source_id, r.id))))
  WHERE ((r.source_id IS NULL) OR (a.k <= ( SELECT s.k
           FROM public.states s
          WHERE ((s.run_id = r.id) AND (s.subject = a.subject)))));
CREATE TABLE public.unassessed (
    run_id integer NOT NULL,
    id text NOT NULL,
    subject text COLLATE pg_catalog."C",
    message text NOT NULL
);
ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);
ALTER TABLE ONLY public.streams ALTER COLUMN id SET DEFAULT nextval('public.streams_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0004');
INSERT INTO public.alerts VALUES (1, 'a', '3b36cf1a432e14ca0289ccdff53a351b', 1, 2, 0.9999999586006245, 'p2', '{"id":"3b36cf1a432e14ca0289ccdff53a351b","stream":"ruled","run":"ruled","subject":"a","k":2,"score":0.9999999586006245,"post":"p2","time":"2027-01-02T16:22:02.658019Z","evidence":[{"post":"p1","k":1,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null},{"post":"p2","k":2,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}', 1798906922.6550727, 1798906922.6660416, NULL, NULL);
INSERT INTO public.alerts VALUES (1, 'c', 'eec18c9008eaa12f1946835feb297869', 1, 2, 0.9999999586006245, 'p2', '{"id":"eec18c9008eaa12f1946835feb297869","stream":"ruled","run":"ruled","subject":"c","k":2,"score":0.9999999586006245,"post":"p2","time":"2027-01-02T16:22:02.658163Z","evidence":[{"post":"p1","k":1,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null},{"post":"p2","k":2,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}', 1798906922.6550727, 1798906922.6660416, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 1, 'p1', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 2, 'p2', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 3, 'p3', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 4, 'p4', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 5, 'p5', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 6, 'p6', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 7, 'p7', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 8, 'p8', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 9, 'p9', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 10, 'p10', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 11, 'p11', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'a', 12, 'p12', 437199810177477403, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'b', 1, 'p1', 724129675204572044, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'c', 1, 'p1', 918649333692521530, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.assessments VALUES (1, 'c', 2, 'p2', 918649333692521530, 0.9999999586006245, NULL, 0.9999999586006245, NULL, NULL, NULL, true, false, NULL, 1798906922.6550727, 1798906922.6660416, NULL, NULL, NULL, NULL);
INSERT INTO public.bars VALUES (2, 1, 0.5);
INSERT INTO public.bars VALUES (2, 2, 0.5);
INSERT INTO public.bars VALUES (2, 3, 0.5);
INSERT INTO public.bars VALUES (2, 4, 0.5);
INSERT INTO public.bars VALUES (2, 5, 0.5);
INSERT INTO public.bars VALUES (2, 6, 0.5);
INSERT INTO public.bars VALUES (2, 7, 0.5);
INSERT INTO public.bars VALUES (2, 8, 0.5);
INSERT INTO public.bars VALUES (2, 9, 0.5);
INSERT INTO public.bars VALUES (2, 10, 0.5);
INSERT INTO public.bars VALUES (2, 11, 0.5);
INSERT INTO public.bars VALUES (2, 12, 0.5);
INSERT INTO public.batches VALUES (1, 17, 1798906922.6550727, 1798906922.6660416);
INSERT INTO public.cases VALUES (1, 'a', '3b36cf1a432e14ca0289ccdff53a351b', 2, 1, 12, NULL, NULL, 1, 1, NULL, 4, 1798906922.6660416, NULL, NULL, NULL);
INSERT INTO public.cases VALUES (1, 'c', 'eec18c9008eaa12f1946835feb297869', 1, 1, 2, NULL, NULL, 0, 0, NULL, 4, 1798906922.6660416, 'second', 1798907522.7106218, 'window');
INSERT INTO public.deliveries VALUES (1, 'hook', '3b36cf1a432e14ca0289ccdff53a351b', 1798906922.68968, NULL);
INSERT INTO public.excerpts VALUES (1, 'a', 2, 0, 'gloom');
INSERT INTO public.excerpts VALUES (1, 'a', 2, 1, 'gloom');
INSERT INTO public.excerpts VALUES (1, 'a', 12, 0, 'gloom');
INSERT INTO public.excerpts VALUES (1, 'c', 2, 0, 'gloom');
INSERT INTO public.excerpts VALUES (1, 'c', 2, 1, 'gloom');
INSERT INTO public.findings VALUES (1, 'a', 2, '3b36cf1a432e14ca0289ccdff53a351b', NULL, 0.9999999586006245, NULL, 'p2', 1798906922.6550727, 1798906922.6660416, '{"id":"3b36cf1a432e14ca0289ccdff53a351b","stream":"ruled","run":"ruled","subject":"a","k":2,"score":0.9999999586006245,"post":"p2","time":"2027-01-02T16:22:02.658019Z","evidence":[{"post":"p1","k":1,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null},{"post":"p2","k":2,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}');
INSERT INTO public.findings VALUES (1, 'a', 12, '43a472e1a71ae869c5c9fab78e368a03', '3b36cf1a432e14ca0289ccdff53a351b', 0.9999999586006245, NULL, 'p12', 1798906922.6550727, 1798906922.6660416, '{"id":"43a472e1a71ae869c5c9fab78e368a03","stream":"ruled","run":"ruled","subject":"a","k":12,"score":0.9999999586006245,"post":"p12","time":"2027-01-02T16:22:02.658126Z","evidence":[{"post":"p12","k":12,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null,"follows":"3b36cf1a432e14ca0289ccdff53a351b"}');
INSERT INTO public.findings VALUES (1, 'c', 2, 'eec18c9008eaa12f1946835feb297869', NULL, 0.9999999586006245, NULL, 'p2', 1798906922.6550727, 1798906922.6660416, '{"id":"eec18c9008eaa12f1946835feb297869","stream":"ruled","run":"ruled","subject":"c","k":2,"score":0.9999999586006245,"post":"p2","time":"2027-01-02T16:22:02.658163Z","evidence":[{"post":"p1","k":1,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null},{"post":"p2","k":2,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}');
INSERT INTO public.findings VALUES (2, 'a', 1, '337935d61d5eae9943cfa5e09b0471dd', NULL, 0.9999999586006245, NULL, 'p1', 1798906922.718018, 1798906922.7224417, '{"id":"337935d61d5eae9943cfa5e09b0471dd","stream":"ruled","run":"decided","subject":"a","k":1,"score":0.9999999586006245,"post":"p1","time":"2027-01-02T16:22:02.718074Z","evidence":[{"post":"p1","k":1,"start":0,"end":0,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}');
INSERT INTO public.findings VALUES (2, 'a', 11, '109a47f65a8b4444cefd4f302d631967', '337935d61d5eae9943cfa5e09b0471dd', 0.9999999586006245, NULL, 'p11', 1798906922.718018, 1798906922.7224417, '{"id":"109a47f65a8b4444cefd4f302d631967","stream":"ruled","run":"decided","subject":"a","k":11,"score":0.9999999586006245,"post":"p11","time":"2027-01-02T16:22:02.718138Z","evidence":[{"post":"p11","k":11,"start":0,"end":0,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null,"follows":"337935d61d5eae9943cfa5e09b0471dd"}');
INSERT INTO public.findings VALUES (2, 'b', 1, 'd9065671f67017334185b0c531fadfc4', NULL, 0.9999999586006245, NULL, 'p1', 1798906922.7181566, 1798906922.7224417, '{"id":"d9065671f67017334185b0c531fadfc4","stream":"ruled","run":"decided","subject":"b","k":1,"score":0.9999999586006245,"post":"p1","time":"2027-01-02T16:22:02.718174Z","evidence":[{"post":"p1","k":1,"start":0,"end":0,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}');
INSERT INTO public.findings VALUES (2, 'c', 1, '3b1eaebee0c07c00e1e7d3cc5374aa89', NULL, 0.9999999586006245, NULL, 'p1', 1798906922.7181804, 1798906922.7224417, '{"id":"3b1eaebee0c07c00e1e7d3cc5374aa89","stream":"ruled","run":"decided","subject":"c","k":1,"score":0.9999999586006245,"post":"p1","time":"2027-01-02T16:22:02.718189Z","evidence":[{"post":"p1","k":1,"start":0,"end":0,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null}');
INSERT INTO public.followers VALUES (1, 'hook', 'hook', false);
INSERT INTO public.followups VALUES (1, 'a', 2, '43a472e1a71ae869c5c9fab78e368a03', 1, 12, '{"id":"43a472e1a71ae869c5c9fab78e368a03","stream":"ruled","run":"ruled","subject":"a","k":12,"score":0.9999999586006245,"post":"p12","time":"2027-01-02T16:22:02.658126Z","evidence":[{"post":"p12","k":12,"start":0,"end":5,"signals":{"risk":0.9999999586006245,"depression":null,"stress":null,"severity":null,"signs":null},"time":null}],"sign":null,"follows":"3b36cf1a432e14ca0289ccdff53a351b"}', 1798906922.6660416, NULL, NULL);
INSERT INTO public.forgotten VALUES ('06207a04aaacf9d2931ef6a668cc5cd3', 'ac15fcb1a73e110cd08d635ed61b2e3a854747fcc2d3ecee4b69c4f77e12e431');
INSERT INTO public.offsets VALUES (1, 'topic', 0, 18, 0);
INSERT INTO public.read_marks VALUES (1, 'topic', 0, 1798906922.6852853, 18);
INSERT INTO public.rejections VALUES (1, '8c319b48da10ea3942188993a4a1da79', NULL, 'not JSON', '{"id":"8c319b48da10ea3942188993a4a1da79","reason":"not JSON","subject":null,"partition":0,"offset":17}', 1798906922.6790802, NULL, NULL);
INSERT INTO public.reviews VALUES (1, 'a', 1, 'click', 'confirmed', 'first', 1, NULL, 0.03502035140991211, 1798906922.701062, 'A note.');
INSERT INTO public.runs VALUES (1, '088c9296b7d74599b9c1f1428a236497', 'ruled', 1, 'bundle', '025bf458e6ff0ecc11ed9802bd1a68c5', 'second_time@baff43884721', 1798906922.6459355, 'live', false, 'worker', NULL);
INSERT INTO public.runs VALUES (2, '5b5d654e5edc47b88b222b5dcb056034', 'decided', 1, 'bundle', '025bf458e6ff0ecc11ed9802bd1a68c5', 'threshold:0.5', 1798906922.7190151, 'shadow', false, 'decide', 1);
INSERT INTO public.secrets VALUES ('ac15fcb1a73e110cd08d635ed61b2e3a854747fcc2d3ecee4b69c4f77e12e431', true);
INSERT INTO public.states VALUES (1, 'a', 3622155733727904040, 12, 12, 0, 0, 0.9999999586006245, 0.9999999586006245, '\x9fcf32447b72e5ff01280c0c0000cb3fefffffe9c61cf8cb3fefffffe9c61cf8c40781a46869676802c3c0c408f81cc6e9ffffef3f90950cc0c0c0c2c0c2', false);
INSERT INTO public.states VALUES (1, 'b', 3622155733727904040, 1, 1, 0, 0, 0.9999999586006245, 0.9999999586006245, '\x9fcf32447b72e5ff012801010000cb3fefffffe9c61cf8cb3fefffffe9c61cf8c40781a46869676801c2c0c408f81cc6e9ffffef3f9193cb3fefffffe9c61cf886a4706f7374a27031a16b01a5737461727400a3656e6405a77369676e616c7385a47269736bcb3fefffffe9c61cf8aa64657072657373696f6ec0a6737472657373c0a87365766572697479c0a57369676e73c0a474696d65c0a5676c6f6f6dc0c0c2', false);
INSERT INTO public.states VALUES (1, 'c', 3622155733727904040, 2, 2, 0, 0, 0.9999999586006245, 0.9999999586006245, '\x9fcf32447b72e5ff012802020000cb3fefffffe9c61cf8cb3fefffffe9c61cf8c40781a46869676802c3c0c408f81cc6e9ffffef3f909502c0c0c0c2c0c2', false);
INSERT INTO public.states VALUES (2, 'a', 1, 12, 12, 0, 0, 0.9999999586006245, 0.9999999586006245, '\x', false);
INSERT INTO public.states VALUES (2, 'b', 1, 1, 1, 0, 0, 0.9999999586006245, 0.9999999586006245, '\x', false);
INSERT INTO public.states VALUES (2, 'c', 1, 2, 2, 0, 0, 0.9999999586006245, 0.9999999586006245, '\x', false);
INSERT INTO public.streams VALUES (1, 'ruled', 2592000);
INSERT INTO public.unassessed VALUES (1, '8c319b48da10ea3942188993a4a1da79', NULL, '{"id":"8c319b48da10ea3942188993a4a1da79","reason":"not JSON","subject":null,"partition":0,"offset":17}');
SELECT pg_catalog.setval('public.runs_id_seq', 2, true);
SELECT pg_catalog.setval('public.streams_id_seq', 1, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_id_key UNIQUE (id);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (stream_id, subject);
ALTER TABLE ONLY public.assessments
    ADD CONSTRAINT assessments_pkey PRIMARY KEY (run_id, subject, k);
ALTER TABLE ONLY public.bars
    ADD CONSTRAINT bars_pkey PRIMARY KEY (run_id, k);
ALTER TABLE ONLY public.cases
    ADD CONSTRAINT cases_pkey PRIMARY KEY (stream_id, subject);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (stream_id, follower, id);
ALTER TABLE ONLY public.erasing
    ADD CONSTRAINT erasing_pkey PRIMARY KEY (subject);
ALTER TABLE ONLY public.excerpts
    ADD CONSTRAINT excerpts_pkey PRIMARY KEY (run_id, subject, k, place);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (run_id, subject, k);
ALTER TABLE ONLY public.followers
    ADD CONSTRAINT followers_pkey PRIMARY KEY (stream_id, name);
ALTER TABLE ONLY public.followups
    ADD CONSTRAINT followups_id_key UNIQUE (id);
ALTER TABLE ONLY public.followups
    ADD CONSTRAINT followups_pkey PRIMARY KEY (stream_id, subject, number);
ALTER TABLE ONLY public.forgotten
    ADD CONSTRAINT forgotten_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (stream_id, subject);
ALTER TABLE ONLY public.offsets
    ADD CONSTRAINT offsets_pkey PRIMARY KEY (run_id, topic_id, partition);
ALTER TABLE ONLY public.read_marks
    ADD CONSTRAINT read_marks_pkey PRIMARY KEY (run_id, topic_id, partition, marked_at);
ALTER TABLE ONLY public.rejections
    ADD CONSTRAINT rejections_pkey PRIMARY KEY (stream_id, id);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (stream_id, subject, number);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_name_key UNIQUE (name);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (forget_key);
ALTER TABLE ONLY public.states
    ADD CONSTRAINT states_pkey PRIMARY KEY (run_id, subject);
ALTER TABLE ONLY public.streams
    ADD CONSTRAINT streams_name_key UNIQUE (name);
ALTER TABLE ONLY public.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unassessed
    ADD CONSTRAINT unassessed_pkey PRIMARY KEY (run_id, id);
CREATE INDEX alerts_outbox ON public.alerts USING btree (stream_id) WHERE (published_to IS NULL);
CREATE INDEX assessments_checkpoints ON public.assessments USING btree (run_id, k, subject, score) WHERE (k = ANY (ARRAY[1, 100, 500, 1000]));
CREATE UNIQUE INDEX assessments_post ON public.assessments USING btree (run_id, subject, post, content_hash);
CREATE INDEX batches_time ON public.batches USING btree (run_id, committed_at);
CREATE INDEX cases_queue ON public.cases USING btree (stream_id, gravity, waiting_since, subject) WHERE (waiting_since IS NOT NULL);
CREATE INDEX cases_taken ON public.cases USING btree (stream_id, taken_by) WHERE (taken_by IS NOT NULL);
CREATE UNIQUE INDEX findings_alert ON public.findings USING btree (run_id, subject) WHERE (follows IS NULL);
CREATE INDEX followups_outbox ON public.followups USING btree (stream_id) WHERE (published_to IS NULL);
CREATE INDEX rejections_outbox ON public.rejections USING btree (stream_id) WHERE (published_to IS NULL);
CREATE TRIGGER alerts_change BEFORE DELETE OR UPDATE OF stream_id, subject, id, run_id, k, score, post, message, received_at, committed_at ON public.alerts FOR EACH ROW EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER alerts_truncate BEFORE TRUNCATE ON public.alerts FOR EACH STATEMENT EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER assessments_change BEFORE DELETE OR UPDATE ON public.assessments FOR EACH ROW EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER assessments_truncate BEFORE TRUNCATE ON public.assessments FOR EACH STATEMENT EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER findings_change BEFORE DELETE OR UPDATE ON public.findings FOR EACH ROW EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER findings_truncate BEFORE TRUNCATE ON public.findings FOR EACH STATEMENT EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER followups_change BEFORE DELETE OR UPDATE OF stream_id, subject, number, id, run_id, k, message, committed_at ON public.followups FOR EACH ROW EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER followups_truncate BEFORE TRUNCATE ON public.followups FOR EACH STATEMENT EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER reviews_change BEFORE DELETE OR UPDATE ON public.reviews FOR EACH ROW EXECUTE FUNCTION public.keep_final();
CREATE TRIGGER reviews_truncate BEFORE TRUNCATE ON public.reviews FOR EACH STATEMENT EXECUTE FUNCTION public.keep_final();
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.bars
    ADD CONSTRAINT bars_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.cases
    ADD CONSTRAINT cases_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.excerpts
    ADD CONSTRAINT excerpts_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.followers
    ADD CONSTRAINT followers_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.followups
    ADD CONSTRAINT followups_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.followups
    ADD CONSTRAINT followups_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.labels
    ADD CONSTRAINT labels_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.offsets
    ADD CONSTRAINT offsets_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.read_marks
    ADD CONSTRAINT read_marks_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.rejections
    ADD CONSTRAINT rejections_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_stream_id_fkey FOREIGN KEY (stream_id) REFERENCES public.streams(id);
ALTER TABLE ONLY public.unassessed
    ADD CONSTRAINT unassessed_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
