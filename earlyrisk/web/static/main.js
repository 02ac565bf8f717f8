// Shows the view that the route names, and keeps it current.

import * as alerts from "alerts.js";
import * as compare from "compare.js";
import { element, render } from "dom.js";
import { header, runWarnings, title } from "header.js";
import "keys.js";
import * as overview from "overview.js";
import { button, notice } from "parts.js";
import * as queue from "queue.js";
import { current, rewrite } from "route.js";
import { Timeout, asker, snapshot } from "source.js";
import * as subject from "subject.js";

// A view has load(ask, route, status) and content(data, route, status). It may also have:
//   holdBack(shown, fresh): words for what is new, where showing it at once would disturb the reader
//   leave(route): called when the reader goes elsewhere
//   costly: true if it should be asked for less often on a large ledger
const VIEWS = new Map(Object.entries({ queue, overview, alerts, subject, compare }));
const REFRESH_MS = 3000;
const LONGEST_PAUSE_MS = 10_000;
const TYPING_PAUSE_MS = 150;
const [banner, main] = ["header", "main"].map((tag) => document.querySelector(tag));

let shown = null; // { view, route, status, data }
let heldBack = null; // { words, data }
const connection = { asOf: null, due: Date.now(), failure: null };
const places = new Map(); // where the reader was in each entry of the browser's history
let entry = null;
let turn = 0;
let timer;

const nothing = (message) => ({ load: () => null, content: () => [notice(message)] });

/** Fill in what the route leaves open, and return its view. */
function resolve(route, { runs }) {
  if (!runs.length) return nothing("This ledger has no run yet.");
  route.run ||= (runs.findLast(({ role }) => role === "live") ?? runs.at(-1)).run;
  const run = runs.find(({ run }) => run === route.run);
  if (!run) return nothing("There is no such run. Choose one above.");
  if (!VIEWS.has(route.view)) route.view = run.labelled || run.role !== "live" ? "overview" : "queue";
  return VIEWS.get(route.view);
}

function drawHeader() {
  const show = () => {
    [shown.data, heldBack] = [heldBack.data, null];
    scrollTo(0, 0);
    draw();
  };
  render(banner, header(shown, connection, heldBack && button(`${heldBack.words} · Show`, show, { id: "news" })));
}

function draw() {
  drawHeader();
  if (!shown) return;
  const { view, route, status, data } = shown;
  const place = JSON.stringify([route.view, route.run, route.subject]);
  const content = [route.view !== "compare" && runWarnings(status, route), view.content(data, route, status)];
  render(main, [element("div.content", { id: place }, content)]);
  document.title = title(shown);
}

/** Start a new entry of the history at its top, and an old one where the reader left it. */
function arrive() {
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  const { top = 0, focused } = places.get(entry) ?? {};
  (document.getElementById(focused) ?? main).focus({ preventScroll: true });
  scrollTo(0, top);
}

async function refresh() {
  const mine = ++turn;
  const began = Date.now();
  const ask = asker();
  let pause = REFRESH_MS;
  clearTimeout(timer);
  try {
    const [route, address] = [current(), location.hash];
    const status = await ask("status");
    const view = resolve(route, status);
    const data = await view.load(ask, route, status);
    // The address changes a moment before the event that starts the next refresh.
    if (mine !== turn || address !== location.hash) return;
    // Written down, so that a later run or new labels do not take the page over.
    if (JSON.stringify(route) !== JSON.stringify(current())) rewrite(route);
    const same = view === shown?.view && JSON.stringify(route) === JSON.stringify(shown.route);
    const words = same && view.holdBack?.(shown.data, data);
    if (!same) shown?.view.leave?.(route);
    heldBack = words ? { words, data } : null;
    shown = { view, route, status, data: words ? shown.data : data };
    // A large ledger is asked less often, so that watching it never crowds out the worker.
    if (view.costly) pause = Math.min(Math.max(pause, 3 * (Date.now() - began)), LONGEST_PAUSE_MS);
    Object.assign(connection, { asOf: ask.asOf, due: Date.now() + pause, failure: null });
    main.ariaBusy = null;
    draw();
    if (entry === null) arrive();
  } catch (error) {
    if (mine !== turn) return;
    connection.failure = error.message;
    if (error instanceof Timeout) pause = 0; // the server goes on working, and the next request gets its answer
    drawHeader();
  }
  // The queue's length is in the tab's title, so it stays current in the background too.
  if (!snapshot) timer = setTimeout(() => (document.hidden && shown?.view !== queue) || refresh(), pause);
}

addEventListener("hashchange", () => {
  places.set(entry, { top: scrollY, focused: document.activeElement.id });
  entry = null;
  main.ariaBusy = true;
  refresh();
});
addEventListener("adjusted", ({ detail }) => {
  turn++;
  clearTimeout(timer);
  timer = setTimeout(refresh, detail.typing ? TYPING_PAUSE_MS : 0);
});
for (const name of ["redraw", "resize"]) addEventListener(name, draw);
document.addEventListener("visibilitychange", () => document.hidden || refresh());

history.scrollRestoration = "manual";
if (!snapshot) {
  // The token is in a cookie by now. Left in the address, it would go along with any link that is copied.
  history.replaceState(history.state, "", location.pathname + location.hash);
  setInterval(drawHeader, 1000); // staleness must show even while no request returns
}
refresh();
