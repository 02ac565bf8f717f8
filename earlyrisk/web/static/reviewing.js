// A reviewer's work: taking a person from the queue, giving a verdict, and moving on.

import { element, redraw } from "dom.js";
import { VERDICTS, verdictMark } from "format.js";
import { subjectLink } from "lists.js";
import { button } from "parts.js";
import { adjust, current, go } from "route.js";
import { preference, send, settings } from "source.js";

const KEYS = { confirmed: "1", "false-alarm": "2", unsure: "3" };
const RENEW_MS = 60_000;
const SETTLE_MS = 600; // so that the second half of a double click cannot judge the next person

const { reviewer } = settings;
export const mayReview = Boolean(reviewer) && !reviewer.refusal;

const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const tab = reviewer?.named ? "" : randomId(); // tells apart reviewers who share a token
const typedName = preference("name");
const drafts = new Map(); // by subject: the note so far, and the id that makes a second try add nothing
const skipped = new Set();
let held = null; // { run, subject, name, since }
let lastWrite = Promise.resolve();
let activeAt = Date.now();
let shown = {};
let busy = false;
let outcome = null; // what to tell the reviewer of their last action, and on which page

/** Writes go one at a time, or a late one could give up the next person's hold. A hold keeps its first name. */
function write(action, fields) {
  const name = (action === "review" ? null : held?.name) ?? typedName.get();
  const sent = lastWrite.then(() => send(action, { tab, name, ...fields }));
  lastWrite = sent.catch(() => {});
  return sent.then((answer) => ({ ...answer, name }));
}

const pageOf = ({ view, run, subject }) => JSON.stringify([view, run, subject ?? ""]);
const tell = (route, failed, ...words) => (outcome = { page: pageOf(route), failed, words });

for (const name of ["pointermove", "pointerdown", "keydown", "wheel"]) {
  addEventListener(name, () => (activeAt = Date.now()), { passive: true });
}
addEventListener("pagehide", () => release());

/** Keep other reviewers from being given this person. The hold lapses if this reviewer walks away. */
export async function hold({ run, subject }) {
  const fresh = held?.subject === subject && Date.now() - held.since < RENEW_MS;
  if (!mayReview || busy || fresh || current().subject !== subject || Date.now() - activeAt > RENEW_MS) return;
  // A ledger that takes no writes must not keep the reviewer from reading.
  const { yours, name } = await write("take", { run, subject }).catch(() => ({}));
  held = yours ? { run, subject, name, since: Date.now() } : null;
}

export function release(unless = {}) {
  if (!held || (unless.queued && unless.subject === held.subject)) return;
  write("release", { run: held.run }).catch(() => {}); // if this fails, the hold lapses by itself
  held = null;
}

async function act(job) {
  if (busy) return;
  [busy, outcome] = [true, null];
  redraw();
  await job().catch((error) => tell(current(), true, error.message));
  busy = false;
  redraw();
}

async function openNext(run, ...words) {
  const { subject, name } = await write("next", { run, skip: [...skipped] });
  held = subject ? { run, subject, name, since: Date.now() } : null;
  const route = subject ? { view: "subject", run, subject, queued: "1" } : { view: "queue", run };
  const rest = [" There is nobody else to take.", skipped.size > 0 && " Those you skipped are still waiting."];
  tell(route, false, words, !subject && rest);
  if (!subject) skipped.clear();
  go(route);
}

export const nextButton = (run, usable) =>
  mayReview &&
  button("Review next", () => act(() => openNext(run)), { kind: ".primary", key: "N", usable: usable && !busy });

/** How the last action went. */
export function feedback(route) {
  if (outcome?.page !== pageOf(route)) return element("div", { role: "status" });
  const { failed, words } = outcome;
  return element(
    "div",
    { role: "status" },
    words.flat().some(Boolean) && element(failed ? "p.failed" : "p.muted", {}, words),
  );
}

async function record(route, verdict, seen) {
  const { run, subject } = route;
  const { id, note } = drafts.get(subject);
  try {
    await write("review", { run, subject, verdict, note, seen, id: `${id}-${verdict}` });
  } catch (error) {
    throw new Error(`${error.message} The verdict may not be recorded: try again.`);
  }
  drafts.delete(subject);
  [held, shown] = [null, {}];
  const words = ["Recorded ", verdictMark(verdict), " for ", subjectLink({ run, subject }), "."];
  tell(route, false, words);
  if (route.queued) await openNext(run, ...words).catch((error) => tell(route, true, words, ` ${error.message}`));
  if (current().subject === subject) adjust({});
}

/** Return the cards that await review and lie below all that has been on the screen. */
function unreadReasons() {
  const panel = document.querySelector(".review");
  if (!panel) return [];
  const covered = getComputedStyle(panel).position === "fixed" ? panel.offsetHeight : 0;
  shown.depth = Math.max(shown.depth, scrollY + innerHeight - covered);
  const passageAt = (card) => card.children[1].getBoundingClientRect().top + scrollY;
  return [...document.querySelectorAll(".reason[data-unreviewed], .unreported")].filter(
    (card) => passageAt(card) > shown.depth,
  );
}
addEventListener("scroll", unreadReasons, { passive: true });

/** The note and the verdicts. `seen` counts the alert and follow-ups on the screen, which a verdict covers. */
export function verdictForm(route, seen) {
  const { run, subject } = route;
  if (!drafts.has(subject)) drafts.set(subject, { id: randomId(), note: "" });
  if (shown.subject !== subject) {
    shown = { subject, since: Date.now(), depth: 0 };
    setTimeout(redraw, SETTLE_MS + 10);
  }
  const draft = drafts.get(subject);
  const usable = !busy && Date.now() - shown.since >= SETTLE_MS && current().subject === subject;
  const input = ({ target }) => (draft.note = target.value);
  const note = { id: "note", rows: 1, maxlength: reviewer.max_note, value: draft.note, input };
  const give = (verdict) => {
    const unread = unreadReasons();
    if (!unread.length) return act(() => record(route, verdict, seen));
    tell(
      route,
      true,
      `Nothing is recorded yet: there ${unread.length > 1 ? "are" : "is"} ${unread.length} more to read.`,
    );
    redraw();
    unread[0].scrollIntoView();
  };
  const verdict = ([key, name]) => button(name, () => give(key), { key: KEYS[key], usable, "data-verdict": key });
  const skip = () => {
    skipped.add(subject);
    act(() => openNext(run));
  };
  return [
    element("textarea", {
      ...note,
      "aria-label": "Note (optional)",
      placeholder: "Note (optional)",
    }),
    element(
      "div.verdicts",
      { role: "group", "aria-label": "Your verdict" },
      Object.entries(VERDICTS).map(verdict),
      route.queued && button("Skip", skip, { key: "4", usable }),
    ),
  ];
}

/** Whose name goes on the reviews, or why there can be none. */
export function identity() {
  if (!reviewer) return false;
  if (reviewer.refusal) return element("p.muted", {}, reviewer.refusal);
  if (reviewer.named) return element("p.muted", {}, "Reviewing as ", element("strong", {}, reviewer.name));
  const input = ({ target }) => typedName.set(target.value);
  const box = { id: "name", value: typedName.get(), placeholder: reviewer.name, maxlength: 100, size: 14, input };
  return element("label", {}, "Reviewing as", element("input", box));
}

export const isMine = (holder) => holder.tab === tab && (!reviewer.named || holder.name === reviewer.name);

/** Another of this reviewer's windows can end the hold. Then the next refresh takes it again. */
export function checkHold(subject, holder) {
  if (held?.subject === subject && !(holder && isMine(holder))) held.since = 0;
}
