// One run: how right, how early and how fast.

import { chartCard } from "chart.js";
import { element } from "dom.js";
import { column, share, whole } from "figure.js";
import { count, counted, measure, range, rate } from "format.js";
import { card, code, facts, notice, pair, table, tableRow, tiles, warning } from "parts.js";
import { HEADINGS, byRound, deadlineChart, resultsTable, roundAxis } from "results.js";
import { speed } from "speed.js";
import { verdicts } from "verdicts.js";

const HEADLINES = ["erde_5", "erde_50", "f_latency", "f1", "precision", "recall"];
const MAX_BARS = 60;
const FEWEST_ROUNDS = 8; // on a shorter axis, one bar would fill the chart

export const costly = true;
export const load = (ask, { run }) => ask("overview", { run });

export function content(run) {
  return [
    element("h1", {}, run.run),
    about(run),
    !run.posts && notice("No post has been assessed yet."),
    run.posts > 0 && !run.alerts && notice("No alert has been raised."),
    run.metrics ? quality(run) : unscored(run),
    run.reviews && verdicts(run.reviews),
    run.activity.length > 0 && speed(run),
  ];
}

function about(run) {
  const ifAny = (value) => value && count(value);
  return facts({
    Model: run.model,
    Policy: run.policy,
    Stream: run.stream !== run.run && run.stream,
    Subjects: count(run.subjects),
    Posts: count(run.posts),
    Alerts: count(run.alerts),
    "Follow-ups": ifAny(run.followups),
    Positives: run.labelled && `${count(run.positives)} of ${count(run.labelled)} labelled`,
    "Left out, with no label": run.labelled && ifAny(run.unlabelled),
    "Labelled, with no posts": ifAny(run.unseen),
    "Not judged": ifAny(run.unjudged),
    Late: ifAny(run.late),
  });
}

function unscored(run) {
  return [
    run.labelled
      ? run.posts > 0 &&
        warning(`This run cannot be scored: ${run.unscored}. Check the labels and their subjects' ids.`)
      : notice(
          "This run has no labels, so its alerts cannot be scored. Add them with ",
          code(`earlyrisk label GOLD --run ${run.run}`),
        ),
    run.alerts > 0 && delayChart(run),
  ];
}

function quality(run) {
  const headline = (key) => [
    HEADINGS.get(key),
    measure(key, run.metrics[key]),
    `95% CI ${range(key, run.intervals[key])}`,
  ];
  return [
    run.unseen > 0 &&
      warning(`${counted(run.unseen, "labelled subject")} with no posts in this run will count as not alerted.`),
    run.positives === run.labelled && warning("Every label is positive, so these figures cannot show a false alarm."),
    tiles(HEADLINES.map(headline)),
    card(
      "Beside the trivial systems",
      "Latency is the median round of the true alerts. Intervals come from resampling the subjects.",
      resultsTable("Results", [run], { withIntervals: false }),
    ),
    pair(
      deadlineChart("ERDE against its deadline", [run]),
      run.alerts > 0 && roundChart(run),
      thresholdChart(run),
      run.alerts > 0 && delayChart(run),
    ),
    rankings(run),
  ];
}

function roundChart(run) {
  return chartCard({
    title: "Recall and false alarms against k",
    note: "The share of positives, and of controls, alerted by round k.",
    x: roundAxis([run]),
    y: share("Share alerted"),
    series: [
      { name: "Recall", colour: 0, ...byRound(run, "recall", [run]) },
      { name: "False-alarm rate", colour: 1, ...byRound(run, "false_alarm_rate", [run]) },
    ],
  });
}

function thresholdChart({ thresholds, threshold }) {
  const curves = { recall: "Recall", false_alarm_rate: "False-alarm rate", precision: "Precision", f1: "F1" };
  const alerting = thresholds.filter(({ tp, fp }) => tp + fp > 0);
  return chartCard({
    title: "The trade-off across thresholds",
    note: "Had the policy been a plain threshold. In-sample: the best point here tends to do worse on new people.",
    marker: threshold == null ? null : { x: threshold, name: `this run: ${threshold}` },
    x: { title: "Threshold (in-sample)", range: [0, 1] },
    y: share("Value"),
    series: Object.entries(curves).map(([key, name], colour) => {
      const rows = key === "precision" ? alerting : thresholds;
      return { name, colour, x: column(rows, "threshold"), y: column(rows, key) };
    }),
  });
}

function delayChart({ delays, labelled }) {
  const last = delays.at(-1).k;
  const width = Math.ceil(last / MAX_BARS);
  const exact = [
    ["True alerts", 0, ({ tp }) => tp],
    ["False alarms", 1, ({ fp }) => fp],
    [labelled ? "No label" : "Alerts", labelled ? "muted" : 0, ({ alerts, tp, fp }) => alerts - tp - fp],
  ]
    .map(([name, colour, size]) => ({ name, colour, kind: "bar", x: column(delays, "k"), y: delays.map(size) }))
    .filter(({ y }) => y.some(Boolean));
  const bins = Array.from({ length: Math.ceil(last / width) }, (_, bin) => `${bin * width + 1}–${(bin + 1) * width}`);
  const binned = (series) => {
    const y = bins.map(() => 0);
    series.x.forEach((k, place) => (y[Math.floor((k - 1) / width)] += series.y[place]));
    return { ...series, x: bins, y };
  };
  const end = Math.max(FEWEST_ROUNDS, last);
  const rounds = { ...whole("Round of the alert (k)", end), range: [0.5, end + 0.5] };
  const ranges = { title: `Round of the alert (k), ${width} rounds a bar`, type: "category", nticks: 5, tickangle: 0 };
  const tallest = Math.max(...binned({ x: column(delays, "k"), y: column(delays, "alerts") }).y);
  return chartCard({
    title: "Delays",
    note: "Alerts by the round in which they came.",
    x: width > 1 ? ranges : rounds,
    y: whole("Alerts", tallest),
    series: width > 1 ? exact.map(binned) : exact,
    exact: { x: rounds, series: exact },
  });
}

function rankings(run) {
  const row = (at) => tableRow([count(at.rounds), ...[at.p_at_10, at.ndcg_at_10, at.ndcg_at_100].map(rate)]);
  return card(
    "Ranking by score",
    "A shorter history keeps its last score.",
    table("Ranking", ["After round", "P@10", "NDCG@10", "NDCG@100"], run.rankings.map(row)),
  );
}
