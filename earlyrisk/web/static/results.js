// What the overview and the comparison both show of runs on the same labelled subjects.

import { chartCard } from "chart.js";
import { element } from "dom.js";
import { column, whole } from "figure.js";
import { measure, range, runName } from "format.js";
import { table, tableRow } from "parts.js";
import { settings } from "source.js";

export const HEADINGS = new Map(settings.headings);

export function resultsTable(label, runs, { withIntervals }) {
  const cells = (metrics, intervals = {}) =>
    [...HEADINGS.keys()].map((key) => [
      measure(key, metrics[key]),
      withIntervals && intervals[key] && element("div.small", {}, range(key, intervals[key])),
    ]);
  const baseline = ([name, metrics]) => tableRow([name, ...cells(metrics)], { class: "baseline" });
  return table(
    label,
    ["System", ...HEADINGS.values()],
    [
      runs.map((run) => tableRow([runName(run), ...cells(run.metrics, run.intervals)])),
      Object.entries(runs[0].baselines).map(baseline),
    ],
  );
}

export function deadlineChart(title, runs) {
  const curve = (run, system) => {
    const rows = run.by_deadline.filter((row) => row.system === system);
    return { x: column(rows, "deadline"), y: column(rows, "erde") };
  };
  const baseline = (name, dash) => ({ name, dash, colour: "muted", ...curve(runs[0], name) });
  return chartCard({
    title,
    note: "Lower is better. A true alert after the deadline costs as much as a miss.",
    x: { title: "Deadline (rounds)" },
    y: { title: "ERDE" },
    series: [
      ...runs.map((run, colour) => ({ name: runName(run), colour, ...curve(run, "monitor") })),
      baseline("alert everyone", "dash"),
      baseline("never alert", "dot"),
    ],
  });
}

const pastLastAlert = (runs) => Math.max(...runs.map((run) => run.by_k.at(-1).k)) + 1;

export const roundAxis = (runs) => whole("Rounds seen (k)", pastLastAlert(runs));

/** A measure against k, carried on level to where all the runs' curves end. */
export function byRound(run, key, runs) {
  const rows = [...run.by_k, { ...run.by_k.at(-1), k: pastLastAlert(runs) }];
  return { kind: "step", x: column(rows, "k"), y: column(rows, key) };
}
