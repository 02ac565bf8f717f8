// Numbers, times and outcomes as people read them.

import { element } from "dom.js";

const MISSING = "–";
const OUTCOMES = { tp: "True alert", fp: "False alarm", fn: "Missed", tn: "Rightly quiet" };

export const count = (value) => value?.toLocaleString("en", { maximumFractionDigits: 1 }) ?? MISSING;
export const rate = (value) => value?.toFixed(3) ?? MISSING;
export const measure = (key, value) => (["tp", "fp", "fn", "latency_tp"].includes(key) ? count : rate)(value);
export const range = (key, [low, high]) => `${measure(key, low)} to ${measure(key, high)}`;

export const moment = (seconds) =>
  seconds == null ? MISSING : new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");

export const duration = (seconds) => (seconds < 1 ? `${count(seconds * 1000)} ms` : `${count(seconds)} s`);

export function outcomeOf({ label, k }) {
  if (label == null) return "unlabelled";
  return k == null ? ["tn", "fn"][label] : ["fp", "tp"][label];
}

export const badge = (row) => element(`span.badge.${outcomeOf(row)}`, {}, OUTCOMES[outcomeOf(row)] ?? "No label");
