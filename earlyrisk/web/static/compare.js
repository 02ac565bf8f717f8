// Several runs side by side.

import { chartCard } from "chart.js";
import { download, element } from "dom.js";
import { share } from "figure.js";
import { count, counted, range, rate, runName } from "format.js";
import { button, card, choice, notice, pair, section, table, tableRow, warning } from "parts.js";
import { HEADINGS, byRound, deadlineChart, resultsTable, roundAxis } from "results.js";
import { adjust, link } from "route.js";
import { settings, snapshot } from "source.js";

const TESTED = ["precision", "recall", "f1", "erde_5", "erde_50", "f_latency"];

export const costly = true;
export const load = (ask, { against }) => ask("comparison", { against });

export function content({ groups, unscored, shadows, csv, tex }, route, status) {
  const scored = groups.flat().map((run) => [run.run, runName(run)]);
  const against = groups[0]?.[0].run;
  return [
    element(
      "div.row",
      {},
      element("h1.wide", {}, "Runs side by side"),
      !snapshot && scored.length > 1 && choice("Against", against, scored.sort(), (against) => adjust({ against })),
      groups.length > 0 && [
        button("CSV", () => download("results.csv", csv)),
        button("LaTeX", () => download("results.tex", tex)),
      ],
    ),
    status.runs.some(({ unfinished }) => unfinished) &&
      warning("A run that is marked unfinished has not read all of its posts, so its figures are not final."),
    shadows.length > 0 && shadowTable(shadows),
    groups.length > 1 &&
      element("p.muted", {}, "Runs share a table only where they have seen the same labelled subjects."),
    groups.map((runs, place) => group(runs, groups.length > 1 ? ` (${place + 1})` : "")),
    Object.entries(unscored).map(([why, runs]) =>
      notice(`Not scored, because ${why}: ${runs.map(runName).join(", ")}.`),
    ),
  ];
}

function shadowTable(shadows) {
  const only = (alerts, run, without) =>
    element("a", { id: `only ${run} ${without}`, href: link({ view: "alerts", run, without }) }, count(alerts));
  const row = ({ shadow, live, both, only_shadow, only_live }) =>
    tableRow([
      runName(shadow),
      runName(live),
      count(both),
      only(only_shadow, shadow.run, live.run),
      only(only_live, live.run, shadow.run),
      `${count(shadow.posts)} of ${count(live.posts)}`,
    ]);
  const headings = [
    "Shadow",
    "Live run",
    "Alerted by both",
    "Only by the shadow",
    "Only by the live run",
    "Posts read",
  ];
  return card(
    "Shadows against the live run",
    "Follow a number to see who they are. A shadow that has read fewer posts may simply not have reached a subject yet.",
    table("Shadows", headings, shadows.map(row)),
  );
}

function group(runs, suffix) {
  const { labelled, positives, unseen } = runs[0];
  const subjects = `${counted(labelled, "labelled subject")}, ${count(positives)} positive`;
  return [
    section(unseen ? `${subjects}, ${count(unseen)} with no posts` : subjects),
    card(
      `Results${suffix}`,
      "Under each figure is its 95% interval.",
      resultsTable(`Results${suffix}`, runs, { withIntervals: true }),
    ),
    runs.length > 1 && differences(runs),
    rankings(`Ranking by score${suffix}`, runs),
    setups(`Runs${suffix}`, runs),
    pair(
      deadlineChart(`ERDE against its deadline${suffix}`, runs),
      chartCard({
        title: `Recall against k${suffix}`,
        note: "The share of positives alerted by round k.",
        x: roundAxis(runs),
        y: share("Recall"),
        series: runs.map((run, colour) => ({ name: runName(run), colour, ...byRound(run, "recall", runs) })),
      }),
    ),
  ];
}

function setups(title, runs) {
  const row = (run) => tableRow([runName(run), run.model, run.policy, count(run.subjects), count(run.posts)]);
  return card(
    title,
    "What each run used, and how much it has seen.",
    table(title, ["Run", "Model", "Policy", "Subjects", "Posts"], runs.map(row)),
  );
}

function rankings(title, runs) {
  const measures = settings.rankings;
  const heading = ({ rounds }) =>
    measures.map(([, name]) => [name, element("div.small", {}, `round ${count(rounds)}`)]);
  const row = (run) =>
    tableRow([runName(run), ...run.rankings.flatMap((at) => measures.map(([key]) => rate(at[key])))]);
  return card(
    title,
    "A shorter history keeps its last score.",
    table(title, ["Run", ...runs[0].rankings.flatMap(heading)], runs.map(row)),
  );
}

function differences([first, ...others]) {
  const cell = (key, { difference, low, high, p }) => [
    `${difference > 0 ? "+" : ""}${rate(difference)}`,
    element("div.small", {}, range(key, [low, high])),
    element("div.small", {}, `p ${p > 0.001 ? "=" : "≤"} ${rate(p)}`),
  ];
  const row = (run) => tableRow([runName(run), ...TESTED.map((key) => cell(key, run.against_first[key]))]);
  const title = `Difference from ${runName(first)}`;
  return card(
    title,
    "A paired bootstrap over subjects, with no correction for the number of comparisons.",
    table(title, ["Run", ...TESTED.map((key) => HEADINGS.get(key))], others.map(row)),
  );
}
