// Building blocks. Strings become text nodes, never markup, so ids and excerpts stay text.

export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** Replace a node's children. Lists are flattened, and false or empty items left out. */
export function fill(node, children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const notice = (...text) => element("p.card.notice", {}, text);
export const code = (text) => element("code", {}, text);
export const section = (title) => element("h2", {}, title);
export const pair = (...cards) => element("div.pair", {}, cards);

export const caption = (title, note) =>
  element("div.wide", {}, element("h3", {}, title), element("p.muted.small", {}, note));

export const card = (title, note, ...body) => element("section.card", {}, caption(title, note), body);

export function facts(items) {
  const known = Object.entries(items).filter(([, value]) => value);
  const fact = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl.facts", {}, known.map(fact));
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
  return element("dl.tiles", {}, items.map(tile));
}

export const tableRow = ([name, ...cells], kind) =>
  element("tr", { class: kind }, element("th", { scope: "row" }, name), cells.map((cell) => element("td", {}, cell)));

/** A table that scrolls, by keyboard too, where the screen is narrower than it. */
export function table(label, headings, rows) {
  const head = element("tr", {}, headings.map((heading) => element("th", { scope: "col" }, heading)));
  return element(
    "div.scroll",
    { id: `table ${label}`, role: "region", "aria-label": label, tabindex: 0 },
    element("table", {}, element("thead", {}, head), element("tbody", {}, rows)),
  );
}

export function download(filename, content) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
