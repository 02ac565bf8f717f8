// The alerts, the misses and everyone else, searchable and paged.

import { element } from "dom.js";
import { count, moment, outcomeMark, rate, verdictMark } from "format.js";
import { runOf } from "header.js";
import { listChange, subjectLink, subjectTable } from "lists.js";
import { button, choice, notice, tableRow } from "parts.js";
import { adjust, current } from "route.js";

const LISTS = new Map([
  ["alerts", "All alerts"],
  ["tp", "True alerts"],
  ["fp", "False alarms"],
  ["unlabelled", "Alerts with no label"],
  ["reviewed", "Reviewed, latest first"],
  ["fn", "Missed positives"],
  ["all", "Everyone"],
]);

/** A search looks through everyone, unless the reader has chosen a list. */
const listOf = ({ show, search, without }) => (LISTS.has(show) ? show : search.trim() && !without ? "all" : "alerts");

export function load(ask, route, status) {
  const without = runOf(status, route.without) ? route.without : "";
  return ask("subjects", { run: route.run, show: listOf(route), search: route.search.trim(), without, at: route.at });
}

export const holdBack = (shown, fresh) => listChange(shown.rows, fresh.rows, fresh.total - shown.total);

export function content(found, route, status) {
  const { run, search, without } = route;
  const input = ({ target }) => adjust({ search: target.value, at: "" }, { typing: true });
  // The address is ahead of `route` while the reader types.
  const box = { id: "search", type: "search", value: current().search, placeholder: "Part of a subject's id", input };
  const { labelled } = runOf(status, run);
  const lists = [...LISTS].filter(([key]) => labelled || ["alerts", "reviewed", "all", listOf(route)].includes(key));
  return [
    element(
      "div.row",
      {},
      element("h1.wide", {}, "Alerts"),
      element("label", {}, "Search", element("input", box)),
      choice("Show", listOf(route), lists, (show) => adjust({ show, at: "" })),
    ),
    runOf(status, without) &&
      element(
        "div.row",
        {},
        element("p.muted", {}, `Without the subjects whom ${without} alerted.`),
        button("Include them", () => adjust({ without: "", at: "" })),
      ),
    found.total ? [list(found, route, labelled), pager(found)] : nobody(route),
    found.left_out > 0 &&
      listOf(route) === "all" &&
      element("p.muted.small", {}, "This report lists every alert and miss, but not all of the other subjects."),
  ];
}

function nobody(route) {
  if (!route.search.trim()) return notice("None so far.");
  const widen = () => adjust({ show: "all", without: "", at: "" });
  return notice("Nobody here matches. ", listOf(route) !== "all" && button("Search everyone", widen));
}

function list({ rows }, route, labelled) {
  const alerted = !["fn", "all"].includes(listOf(route));
  const columns = [
    ["Subject", ({ subject }) => subjectLink({ run: route.run, subject })],
    labelled && ["By the label", outcomeMark],
    ["Review", ({ verdict, waiting_again }) => (waiting_again ? "Waiting again" : verdictMark(verdict) || "–")],
    listOf(route) !== "fn" && ["Alert in round", ({ k }) => count(k)],
    [alerted ? "Score" : "Highest score", ({ score }) => rate(score)],
    alerted && ["Raised (UTC)", ({ committed_at }) => moment(committed_at)],
  ].filter(Boolean);
  const row = (one) =>
    tableRow(
      columns.map(([, cell]) => cell(one)),
      { id: `row ${one.subject}` },
    );
  return subjectTable(
    "Alerts",
    columns.map(([heading]) => heading),
    rows.map(row),
  );
}

function pager({ rows, total, before, previous, next }) {
  const turn = (name, at, usable) => {
    const click = () => {
      adjust({ at });
      scrollTo(0, 0);
    };
    return button(name, click, { usable });
  };
  const [hasEarlier, hasLater] = [before > 0, before + rows.length < total];
  return element(
    "div.row",
    {},
    element(
      "span.muted.wide",
      { id: "extent" },
      `${count(before + 1)} to ${count(before + rows.length)} of ${count(total)}`,
    ),
    element(
      "div.row",
      {},
      [turn("First", "", hasEarlier), turn("Previous", previous, hasEarlier)],
      [turn("Next", next, hasLater), turn("Last", "last", hasLater)],
    ),
  );
}
