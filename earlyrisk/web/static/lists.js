// Lists of subjects. Their rows must not move while the reader is using them.

import { element } from "dom.js";
import { counted } from "format.js";
import { table } from "parts.js";
import { link } from "route.js";

let touched = false; // a finger cannot hover, so it may be about to tap any row
addEventListener("pointerdown", ({ pointerType }) => (touched = pointerType === "touch"));

export const subjectLink = (route) =>
  element("a.id", { id: `subject ${route.subject}`, href: link({ view: "subject", ...route }) }, route.subject);

export const subjectTable = (label, headings, rows) =>
  element("section.card", { id: "list" }, table(label, headings, rows, ".subjects"));

function inUse() {
  const list = document.getElementById("list");
  const selected = !getSelection().isCollapsed && list?.contains(getSelection().anchorNode);
  if (document.hidden) return false;
  return list && (touched || selected || scrollY > 0 || list.matches(":hover") || list.querySelector(":focus-visible"));
}

/** Return words for the change from one list to another, if it has to wait. `added` counts the new subjects. */
export function listChange(shown, fresh, added) {
  const same = shown.length === fresh.length && shown.every(({ subject }, place) => subject === fresh[place].subject);
  return !same && inUse() && (added > 0 ? counted(added, "new subject") : "The list has changed");
}
