// What every page shows: the way to the others, the run, and how current the figures are.

import { element } from "dom.js";
import { count, moment, runName } from "format.js";
import { choice, warning } from "parts.js";
import { go, link } from "route.js";
import { snapshot } from "source.js";

const PAGES = { queue: "Queue", overview: "Overview", alerts: "Alerts", compare: "Compare" };
const NOT_LIVE = { shadow: "is a shadow", retired: "is retired", decided: "was made from stored scores" };
const OVERDUE_MS = 5000;

export const runOf = (status, name) => status.runs.find(({ run }) => run === name);

export function title({ route, data }) {
  const waiting = route.view === "queue" && data?.waiting ? `(${count(data.waiting)}) ` : "";
  return route.run ? `${waiting}${route.run} · earlyrisk` : "earlyrisk";
}

/** `news` is a button that shows what has been held back from the page. */
export function header(shown, connection, news) {
  const { route = {}, status = { runs: [] } } = shown ?? {};
  const tab = ([view, name]) =>
    element(
      "a",
      { id: `to-${view}`, href: link({ view, run: route.run }), "aria-current": view === route.view ? "page" : null },
      name,
    );
  const runs = status.runs.map((run) => [run.run, runName(run)]);
  const choose = (run) => go({ view: route.view, run, subject: route.subject, show: route.show, search: route.search });
  const stale = !snapshot && (connection.failure || Date.now() > connection.due + OVERDUE_MS);
  return [
    element(
      "div.bar",
      {},
      element("span.brand", {}, "earlyrisk"),
      element("nav", { "aria-label": "Pages" }, Object.entries(PAGES).map(tab)),
      route.view !== "compare" && runs.length > 0 && choice("Run", route.run, runs, choose),
      element("span.muted.small", { id: "status" }, stale ? "Not current" : freshness(connection)),
    ),
    element(
      "div.overlay",
      {},
      element("div", { role: "alert" }, stale && element("p.stale", {}, staleness(connection))),
      element("div.news", { "aria-live": "polite" }, news),
    ),
  ];
}

const clock = (milliseconds) => `${moment(milliseconds / 1000).slice(11)} UTC`;

function freshness({ asOf }) {
  if (snapshot) return `Written ${moment(snapshot.written_at)} UTC`;
  return asOf ? `Live · ${clock(asOf)}` : "Loading…";
}

function staleness({ asOf, failure }) {
  const last = asOf ? `Last updated ${moment(asOf / 1000)} UTC.` : "Nothing has loaded yet.";
  return `${last} ${failure ?? "Waiting for the dashboard."}`;
}

export function runWarnings(status, route) {
  const { run, role, unfinished } = runOf(status, route.run) ?? {};
  return [
    unfinished && warning(`The run ${run} is unfinished. Its alerts and figures cover only the posts read so far.`),
    role in NOT_LIVE &&
      warning(
        `The run ${run} ${NOT_LIVE[role]}: nobody is sent its alerts. `,
        element("a", { href: link({ view: "compare", run }) }, "Compare it with the other runs"),
      ),
  ];
}
