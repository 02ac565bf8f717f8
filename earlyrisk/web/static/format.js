// Numbers, times, signs and verdicts as people read them.

import { element } from "dom.js";

const MISSING = "–";
const OUTCOMES = { tp: "True alert", fp: "False alarm", fn: "Missed", tn: "Rightly quiet" };

export const SIGNS = {
  active: "Thinks of ending their life",
  self_harm: "Self-harm",
  passive: "Wishes to be dead",
  past: "Past suicidal thoughts or self-harm",
};
export const VERDICTS = { confirmed: "Confirmed", "false-alarm": "False alarm", unsure: "Unsure" };

export const count = (value) => value?.toLocaleString("en", { maximumFractionDigits: 1 }) ?? MISSING;
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const rate = (value) => value?.toFixed(3) ?? MISSING;
export const percent = (value) => (value == null ? MISSING : `${Math.round(100 * value)}%`);
export const measure = (key, value) => (["tp", "fp", "fn", "latency_tp"].includes(key) ? count : rate)(value);
export const range = (key, [low, high]) => `${measure(key, low)} to ${measure(key, high)}`;

export const moment = (seconds) =>
  seconds == null ? MISSING : new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");

export const duration = (seconds) => (seconds < 1 ? `${count(seconds * 1000)} ms` : `${count(seconds)} s`);

/** A long time, rounded down, in the one unit that suits it. */
export function wait(seconds) {
  if (seconds == null) return MISSING;
  if (seconds < 60) return "under 1 min";
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${Math.floor(seconds / 3600)} hours` : `${count(Math.floor(seconds / 86400))} days`;
}

export const signName = (sign) => SIGNS[sign] ?? "High risk score";
export const signMark = (sign) => element("span.sign", { "data-sign": sign ?? "none" }, signName(sign));

/** What the gold label makes of the run's decision. Its rounded shape sets it apart from a verdict. */
export function outcomeMark({ label, k }) {
  const outcome = k == null ? ["tn", "fn"][label] : ["fp", "tp"][label];
  return label != null && element(`span.badge.${outcome}`, {}, OUTCOMES[outcome]);
}

export const verdictMark = (verdict) =>
  verdict && element("span.verdict", { "data-verdict": verdict }, VERDICTS[verdict]);

/** A run's name, with whatever a reader must know before trusting its figures. */
export function runName({ run, role, unfinished }) {
  const marks = [["shadow", "retired"].includes(role) && role, unfinished && "unfinished"].filter(Boolean);
  return marks.length ? `${run} (${marks.join(", ")})` : run;
}
