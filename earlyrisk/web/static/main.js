// Shows the view that the route names, and keeps it current.

import * as alerts from "alerts.js";
import { forgetCharts, paintCharts } from "chart.js";
import * as compare from "compare.js";
import { fill, notice } from "dom.js";
import { moment } from "format.js";
import * as overview from "overview.js";
import { current, link } from "route.js";
import { ask, snapshot } from "source.js";
import * as subject from "subject.js";

// A view has head(route), built once a visit, and load(route) and content(data, route), repeated while live.
const VIEWS = new Map(Object.entries({ overview, alerts, subject, compare }));
const REFRESH_MS = 3000;
const byId = (id) => document.getElementById(id);

const shown = { firstRun: null, runs: null, place: null, data: null };
let latest = 0;
let timer;

function drawHeader(runs, route) {
  if (shown.runs !== runs.join()) fill(byId("run"), runs.map((name) => new Option(name)));
  shown.runs = runs.join();
  if (byId("run").value !== route.run) byId("run").value = route.run;
  for (const view of ["overview", "alerts", "compare"]) {
    const here = view === route.view;
    byId(`to-${view}`).href = link(here ? route : { view, run: route.run });
    byId(`to-${view}`).ariaCurrent = here ? "page" : null;
  }
  document.title = route.run ? `${route.run} · earlyrisk` : "earlyrisk";
}

function drawView(view, route, data) {
  const focused = document.activeElement;
  const place = JSON.stringify([route.view, route.run, route.subject]);
  const moved = place !== shown.place;
  if (moved) {
    forgetCharts();
    fill(byId("head"), view.head(route));
    scrollTo(0, 0);
  }
  const state = JSON.stringify([route, data]);
  if (state !== shown.data) {
    fill(byId("content"), view.content(data, route));
    paintCharts();
  }
  Object.assign(shown, { place, data: state });
  if (document.activeElement !== focused) {
    const successor = moved ? null : byId(focused.id);
    (successor ?? document.querySelector("main")).focus({ preventScroll: true });
  }
}

function nothing(message) {
  return { head: () => [], load: () => message, content: () => [notice(message)] };
}

function choose(runs, route) {
  if (!runs.length) return nothing("This ledger has no run yet.");
  if (!runs.includes(route.run)) return nothing("There is no such run. Choose one above.");
  return VIEWS.get(route.view) ?? overview;
}

function setStatus(text, failed) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("failed", failed);
}

async function refresh() {
  const turn = ++latest;
  const began = performance.now();
  clearTimeout(timer);
  try {
    const runs = await ask("runs");
    const route = current();
    shown.firstRun ??= runs.at(-1); // a run that starts later must not take the page over
    route.run ||= shown.firstRun ?? "";
    const view = choose(runs, route);
    const data = await view.load(route);
    if (turn !== latest) return;
    drawHeader(runs, route);
    drawView(view, route, data);
    setStatus(snapshot ? `Written ${moment(snapshot.written_at)} UTC` : "Live", false);
  } catch (error) {
    if (turn !== latest) return;
    setStatus(`Not current: ${error.message}`, true);
  }
  // A large ledger is asked less often, so that watching it never crowds out the worker.
  const pause = Math.max(REFRESH_MS, 5 * (performance.now() - began));
  if (!snapshot) timer = setTimeout(() => document.hidden || refresh(), pause);
}

addEventListener("hashchange", () => {
  if (!snapshot) setStatus("Loading…", false);
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
byId("run").addEventListener("change", ({ target }) => {
  location.hash = link({ ...current(), run: target.value, page: 1 });
});
refresh();
