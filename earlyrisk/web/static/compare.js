// Several runs side by side.

import { chartCard } from "chart.js";
import { card, download, element, notice, pair, table, tableRow } from "dom.js";
import { share } from "figure.js";
import { count, range, rate } from "format.js";
import { byRound, deadlineChart, resultsTable, roundAxis } from "results.js";
import { ask, headings } from "source.js";

const TESTED = ["precision", "recall", "f1", "erde_5", "erde_50", "f_latency"];

export const head = () => [element("h1", {}, "Runs side by side")];
export const load = () => ask("comparison");

export function content({ groups, unlabelled, csv, tex }) {
  const save = (name, filename, text) => element("button", { id: name, click: () => download(filename, text) }, name);
  return [
    groups.length > 0 &&
      element(
        "div.row",
        {},
        element("p.muted.wide", {}, "Runs share a table where they have the same subjects and labels."),
        save("CSV", "results.csv", csv),
        save("LaTeX", "results.tex", tex),
      ),
    groups.map((runs, place) => group(runs, groups.length > 1 ? ` (${place + 1})` : "")),
    unlabelled.length > 0 && notice(`Without labels, and so not compared: ${unlabelled.join(", ")}.`),
  ];
}

function group(runs, suffix) {
  const { labelled, positives } = runs[0];
  return [
    card(
      `Results${suffix}`,
      `${count(labelled)} labelled subjects, ${count(positives)} positive. Under each figure is its 95% interval.`,
      resultsTable(`Results${suffix}`, runs, { withIntervals: true }),
    ),
    setups(`Runs${suffix}`, runs),
    runs.length > 1 && differences(runs),
    pair(
      deadlineChart(`ERDE against its deadline${suffix}`, runs),
      chartCard({
        title: `Recall against k${suffix}`,
        note: "The share of positives alerted by round k.",
        x: roundAxis(runs),
        y: share("Recall"),
        series: runs.map((run, colour) => ({ name: run.run, colour, ...byRound(run, "recall", runs) })),
      }),
    ),
  ];
}

function setups(title, runs) {
  const row = ({ run, model, policy, subjects, posts }) => tableRow([run, model, policy, count(subjects), count(posts)]);
  return card(
    title,
    "What each run used, and how much it has seen.",
    table(title, ["Run", "Model", "Policy", "Subjects", "Posts"], runs.map(row)),
  );
}

function differences([first, ...others]) {
  const cell = (key, { difference, low, high, p }) => [
    `${difference > 0 ? "+" : ""}${rate(difference)}`,
    element("div.small", {}, `${range(key, [low, high])} · p ${p > 0.001 ? "=" : "≤"} ${rate(p)}`),
  ];
  const row = ({ run, against_first }) => tableRow([run, ...TESTED.map((key) => cell(key, against_first[key]))]);
  const title = `Difference from ${first.run}`;
  return card(
    title,
    "A paired bootstrap over subjects, with no correction for the number of comparisons.",
    table(title, ["Run", ...TESTED.map((key) => new Map(headings).get(key))], others.map(row)),
  );
}
