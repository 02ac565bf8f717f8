// The pieces that pages are made of.

import { element } from "dom.js";

export const notice = (...text) => element("p.card.notice", {}, text);
export const warning = (...text) => element("p.card.warning", {}, text);
export const code = (text) => element("code", {}, text);
export const id = (text) => element("span.id", {}, text);
export const section = (title) => element("h2", {}, title);
export const pair = (...cards) => element("div.pair", {}, cards);

export const caption = (title, note) =>
  element("div.wide", {}, element("h3", {}, title), element("p.muted.small", {}, note));

export const card = (title, note, ...body) =>
  element("section.card", { id: `card ${title}` }, caption(title, note), body);

/** A button. It is never `disabled`, which would take the keyboard's focus away. */
export function button(name, click, { kind = "", key, usable = true, ...attributes } = {}) {
  return element(
    `button${kind}`,
    { id: name, "aria-keyshortcuts": key, "aria-disabled": !usable, click: () => usable && click(), ...attributes },
    name,
    key && element("kbd", { "aria-hidden": true }, key),
  );
}

/** A labelled list to choose from. `options` are pairs of a value and its name. */
export function choice(label, value, options, choose) {
  const change = ({ target }) => choose(target.value);
  const items = options.map(([key, name]) => element("option", { value: key }, name));
  return element("label", {}, label, element("select", { id: label.toLowerCase(), value, change }, items));
}

export function facts(items) {
  const known = Object.entries(items).filter(([, value]) => value);
  const fact = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return known.length > 0 && element("dl.facts", {}, known.map(fact));
}

export function tiles(items) {
  const tile = ([name, value, note]) =>
    element(
      "div.card",
      {},
      element("dt.muted", {}, name),
      element("dd.value", {}, value),
      element("dd.muted.small", {}, note),
    );
  return element("dl.tiles", {}, items.filter(Boolean).map(tile));
}

export const tableRow = ([name, ...cells], attributes = {}) =>
  element(
    "tr",
    attributes,
    element("th", { scope: "row" }, name),
    cells.map((cell) => element("td", {}, cell)),
  );

/** A table. Where it does not fit, it says so and scrolls, by keyboard too, under its headings and row names. */
export function table(label, headings, rows, kind = "") {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  const after = (node) => node.toggleAttribute("data-overflows", node.scrollWidth > node.clientWidth + 1);
  return element(
    `div.table${kind}`,
    {},
    element("p.more.muted.small", {}, "Scroll sideways for more columns →"),
    element(
      "div.scroll",
      { id: `table ${label}`, role: "region", "aria-label": label, tabindex: 0, after },
      element("table", {}, element("thead", {}, head), element("tbody", {}, rows)),
    ),
  );
}
