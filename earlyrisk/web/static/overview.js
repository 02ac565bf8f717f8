// One run: how right, how early and how fast.

import { chartCard } from "chart.js";
import { card, code, element, facts, notice, pair, table, tableRow, tiles } from "dom.js";
import { column, share, whole } from "figure.js";
import { count, measure, range, rate } from "format.js";
import { byRound, deadlineChart, resultsTable, roundAxis } from "results.js";
import { ask, headings } from "source.js";
import { speed } from "speed.js";

const HEADLINES = ["erde_5", "erde_50", "f_latency", "f1", "precision", "recall"];
const MAX_BARS = 60;
const FEWEST_ROUNDS = 8; // on a shorter axis, one bar would fill the chart

export const head = ({ run }) => [element("h1", {}, run)];
export const load = ({ run }) => ask("overview", { run });

export function content(run) {
  return [
    about(run),
    !run.posts && notice("No post has been assessed yet."),
    run.posts > 0 && !run.alerts && notice("No alert has been raised."),
    run.metrics ? quality(run) : withoutLabels(run),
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
    Positives: run.labelled && `${count(run.positives)} of ${count(run.labelled)} labelled`,
    "Left out, with no label": run.labelled && ifAny(run.unlabelled),
    "Labelled, with no posts": ifAny(run.labelled - (run.subjects - run.unlabelled)),
    "Not judged": ifAny(run.unjudged),
    Late: ifAny(run.late),
  });
}

function withoutLabels(run) {
  return [
    notice(
      "This run has no labels, so its alerts cannot be scored. Add them with ",
      code(`earlyrisk label GOLD --run ${run.run}`),
    ),
    run.alerts > 0 && delayChart(run),
  ];
}

function quality(run) {
  const headline = (key) => [
    new Map(headings).get(key),
    measure(key, run.metrics[key]),
    `95% CI ${range(key, run.intervals[key])}`,
  ];
  return [
    tiles(HEADLINES.map(headline)),
    card(
      "Beside the trivial systems",
      "Latency is the median round of the true alerts. Intervals come from resampling the subjects.",
      resultsTable("Results", [run], { withIntervals: false }),
    ),
    run.posts + run.alerts > 0 &&
      pair(
        deadlineChart("ERDE against its deadline", [run]),
        run.alerts > 0 && roundChart(run),
        thresholdChart(run),
        run.alerts > 0 && delayChart(run),
      ),
    run.posts > 0 && rankings(run),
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

function thresholdChart({ thresholds }) {
  const curves = { recall: "Recall", false_alarm_rate: "False-alarm rate", precision: "Precision", f1: "F1" };
  const alerting = thresholds.filter(({ tp, fp }) => tp + fp > 0);
  return chartCard({
    title: "The trade-off across thresholds",
    note: "Had the policy been a plain threshold on these scores.",
    x: { title: "Threshold", range: [0, 1] },
    y: share("Value"),
    series: Object.entries(curves).map(([key, name], colour) => {
      const rows = key === "precision" ? alerting : thresholds;
      return { name, colour, x: column(rows, "threshold"), y: column(rows, key) };
    }),
  });
}

function delayChart({ delays, labelled }) {
  const width = Math.ceil(delays.at(-1).k / MAX_BARS);
  const end = Math.max(FEWEST_ROUNDS, Math.ceil(delays.at(-1).k / width) * width);
  const bars = (name, colour, size) => {
    const sums = new Map();
    for (const row of delays) {
      const last = Math.ceil(row.k / width) * width;
      sums.set(last, (sums.get(last) ?? 0) + size(row));
    }
    return { name, colour, kind: "bar", width, x: [...sums.keys()], y: [...sums.values()] };
  };
  const series = [
    bars("True alerts", 0, ({ tp }) => tp),
    bars("False alarms", 1, ({ fp }) => fp),
    bars(labelled ? "No label" : "Alerts", labelled ? "muted" : 0, ({ alerts, tp, fp }) => alerts - tp - fp),
  ];
  return chartCard({
    title: "Delays",
    note: `Alerts by the round in which they came${width > 1 ? `; a bar holds the ${width} rounds up to it` : ""}.`,
    x: { ...whole("Round of the alert (k)", end), range: [width / 2, end + width / 2] },
    y: whole("Alerts", Math.max(...bars("", 0, ({ alerts }) => alerts).y)),
    series: series.filter(({ y }) => y.some(Boolean)),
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
