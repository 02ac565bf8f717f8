// One subject: the timeline, the alert and its evidence.

import { chartCard } from "chart.js";
import { code, element, facts, notice, pair, section, tiles } from "dom.js";
import { share, whole } from "figure.js";
import { badge, count, moment, rate } from "format.js";
import { ask } from "source.js";

export const head = ({ subject }) => [element("h1", {}, "Subject ", element("span.id", {}, subject))];
export const load = ({ run, subject }) => ask("story", { run, subject });

export function content({ story, leftOut }) {
  if (!story) {
    const omitted = `This report leaves out ${count(leftOut)} timelines to stay small. To see any of them, run `;
    return [leftOut ? notice(omitted, code("earlyrisk dashboard")) : notice("This run has no such subject.")];
  }
  const { alert, timeline } = story;
  return [
    element("div.row", {}, badge(story), alert && origin(alert)),
    tiles([
      ["Alert", alert ? `Round ${count(alert.k)}` : "None", alert && `at a score of ${rate(alert.score)}`],
      ["Rounds seen", count(story.rounds)],
      ["Latest score", rate(story.score), `highest ${rate(story.peak)}`],
      ["ERDE5 cost", rate(story.erde_5), `ERDE50 cost ${rate(story.erde_50)}`],
    ]),
    timeline ? charts(timeline, alert) : notice("This run has assessed none of this subject's posts."),
    alert?.evidence.length > 0 && [section("Evidence"), alert.evidence.map(passage)],
  ];
}

const origin = ({ time, run, post }) =>
  facts({ Raised: `${moment(Date.parse(time) / 1000)} UTC`, "By run": run, "On post": element("span.id", {}, post) });

function charts(timeline, alert) {
  const rounds = timeline.k.length;
  const frame = { x: { ...whole("Round (k)", rounds), range: [0.5, rounds + 0.5] }, marker: alert?.k };
  const line = (name, key, style) => ({ name, x: timeline.k, y: timeline[key], ...style });
  const known = (series) => series.filter(({ y }) => y.some((value) => value != null));
  const evidence = alert?.evidence.map(({ k }) => k) ?? [];
  const signals = known([
    line("Depression", "depression", { colour: 3 }),
    line("Stress", "stress", { colour: 2 }),
    line("Risk", "risk", { colour: "muted", dash: "dot" }),
  ]);
  const severity = known([line("Severity", "severity", { colour: 4, kind: "bar" })]);
  const highest = timeline.severity.reduce((a, b) => Math.max(a, b), 3);
  return [
    chartCard({
      ...frame,
      title: "Score and threshold",
      note: "The subject's risk after each round. Scoring goes on after an alert.",
      y: share("Score"),
      series: known([
        line("Score", "score", { colour: 0 }),
        line("Threshold", "threshold", { colour: "muted", dash: "dash", kind: "step" }),
        { name: "Evidence", colour: 2, kind: "ring", x: evidence, y: evidence.map((k) => timeline.score[k - 1]) },
        { name: "Alert", colour: 1, kind: "diamond", x: [alert?.k], y: [alert?.score] },
      ]),
    }),
    pair(
      signals.length > 0 &&
        chartCard({
          ...frame,
          low: true,
          title: "Signals",
          note: "What the model says of each round alone.",
          y: share("Probability"),
          series: signals,
        }),
      severity.length > 0 &&
        chartCard({
          ...frame,
          low: true,
          title: "Severity",
          note: "The level of each round; 0 is the mildest.",
          y: { ...whole("Level", highest), range: [0, highest] },
          series: severity,
        }),
    ),
  ];
}

function passage({ k, post, start, end, signals, text }) {
  const ifKnown = (value, format) => value != null && format(value);
  return element(
    "section.card",
    {},
    facts({
      Round: count(k),
      Post: element("span.id", {}, post),
      Characters: `${count(start)} to ${count(end)}`,
      Risk: ifKnown(signals.risk, rate),
      Depression: ifKnown(signals.depression, rate),
      Stress: ifKnown(signals.stress, rate),
      Severity: ifKnown(signals.severity, count),
    }),
    text
      ? element("blockquote.id", { dir: "auto" }, text)
      : element("p.muted.small", {}, "The text was not kept, or is not shown here."),
  );
}
