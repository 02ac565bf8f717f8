// The alerts and the misses, searchable and paged.

import { element, notice, table, tableRow } from "dom.js";
import { badge, count, moment, rate } from "format.js";
import { adjust, link } from "route.js";
import { ask, pageSize } from "source.js";

const LISTS = {
  alerts: "All alerts",
  tp: "True alerts",
  fp: "False alarms",
  unlabelled: "Alerts with no label",
  fn: "Missed positives",
};
const TYPING_PAUSE_MS = 150;

export function head({ search, show }) {
  let typing;
  const input = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => target.isConnected && adjust({ search: target.value, page: 1 }), TYPING_PAUSE_MS);
  };
  const change = ({ target }) => adjust({ show: target.value, page: 1 });
  const options = Object.entries(LISTS).map(([key, name]) => new Option(name, key, false, key === show));
  const box = { id: "search", type: "search", value: search, placeholder: "Part of a subject's id", input };
  return [
    element(
      "div.row",
      {},
      element("h1.wide", {}, "Alerts"),
      element("label", {}, "Search", element("input", box)),
      element("label", {}, "Show", element("select", { id: "show", change }, options)),
    ),
  ];
}

export async function load({ run, show, search, page }) {
  const get = async (page) => ({ page, ...(await ask("subjects", { run, show, search: search.trim(), page })) });
  const found = await get(/^[1-9]\d{0,8}$/.test(page) ? Number(page) : 1);
  // A new label or alert can shorten the list under an open page.
  return found.total && !found.rows.length ? get(Math.ceil(found.total / pageSize)) : found;
}

export function content({ rows, total, page }, { run, show, search }) {
  const open = (subject, text) =>
    element("a.id", { id: `subject ${subject}`, href: link({ view: "subject", run, subject }) }, text);
  if (!total) {
    return [search ? notice("Nothing here matches. ", open(search.trim(), "Look up this exact id")) : notice("None so far.")];
  }
  const row = (one) =>
    tableRow([open(one.subject, one.subject), badge(one), count(one.k), rate(one.score), moment(one.committed_at)]);
  const headings = ["Subject", "Outcome", "Round (k)", show === "fn" ? "Highest score" : "Score", "Raised (UTC)"];
  return [element("section.card", {}, table("Alerts", headings, rows.map(row))), pager(page, total)];
}

function pager(page, total) {
  const last = Math.ceil(total / pageSize);
  const button = (name, to) => {
    const possible = to >= 1 && to <= last && to !== page;
    // Not `disabled`, which would take the keyboard's focus away on reaching an end.
    const click = () => possible && adjust({ page: to });
    return element("button", { id: name.toLowerCase(), "aria-disabled": !possible, click }, name);
  };
  return element(
    "div.row",
    {},
    element("span.muted.wide", { id: "extent" }, `Page ${count(page)} of ${count(last)} · ${count(total)} in all`),
    element(
      "div.row",
      {},
      [button("First", 1), button("Previous", page - 1), button("Next", page + 1), button("Last", last)],
    ),
  );
}
