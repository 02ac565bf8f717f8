// A chart's card: the plot, its numbers as a table, and a download. Cards outlive a refresh.

import { caption, element, fill, table, tableRow } from "dom.js";
import { DARK, LIGHT, figure } from "figure.js";

const MAX_TABLE_ROWS = 2000;
const darkMode = matchMedia("screen and (prefers-color-scheme: dark)");
const cards = new Map();

function numbers({ title, x, series }) {
  const text = (value) => value?.toLocaleString("en", { maximumFractionDigits: 4 }) ?? "";
  const columns = series.map((one) => new Map(one.x.map((place, i) => [place, one.y[i]])));
  const places = [...new Set(series.flatMap((one) => one.x))].sort((a, b) => (a < b ? -1 : 1));
  const row = (place) => tableRow([place, ...columns.map((values) => values.get(place))].map(text));
  return [
    table(title, [x.title, ...series.map(({ name }) => name)], places.slice(0, MAX_TABLE_ROWS).map(row)),
    places.length > MAX_TABLE_ROWS && element("p.muted.small", {}, `The first ${text(MAX_TABLE_ROWS)} rows.`),
  ];
}

function paint({ chart, plot, details, toggle }) {
  const { data, layout } = figure(chart, darkMode.matches ? DARK : LIGHT);
  Plotly.react(plot, data, layout, { displayModeBar: false });
  fill(details, toggle.ariaExpanded === "true" ? numbers(chart) : []);
}

function createCard({ title, low }) {
  const button = (name, click) =>
    element("button", { id: `${name} ${title}`, "aria-label": `${title}: ${name}`, click }, name);
  const card = {
    heading: element("div.wide"),
    plot: element(low ? "div.plot.low" : "div.plot", { role: "img", "aria-label": `Chart: ${title}` }),
    details: element("div"),
    toggle: button("Data", () => {
      card.toggle.ariaExpanded = card.toggle.ariaExpanded !== "true";
      paint(card);
    }),
  };
  const filename = title.toLowerCase().replace(/\W+/g, "-");
  const save = button("SVG", () =>
    Plotly.downloadImage(figure(card.chart, LIGHT), { format: "svg", width: 560, height: 320, filename }),
  );
  card.toggle.ariaExpanded = false;
  const top = element("figcaption.row", {}, card.heading, card.toggle, save);
  card.node = element("figure.card", {}, top, card.plot, card.details);
  return card;
}

/** Return the chart's card. `paintCharts` draws it, once it is on the page and has a width. */
export function chartCard(chart) {
  if (!cards.has(chart.title)) cards.set(chart.title, createCard(chart));
  const card = Object.assign(cards.get(chart.title), { chart });
  fill(card.heading, [caption(chart.title, chart.note)]);
  return card.node;
}

export function paintCharts() {
  for (const card of cards.values()) if (card.node.isConnected) paint(card);
}

export function forgetCharts() {
  for (const { plot } of cards.values()) Plotly.purge(plot);
  cards.clear();
}

// Plotly's own resizing leaves a legend that has lost a line on top of the curves.
let paintedWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === paintedWidth) return;
  paintedWidth = innerWidth;
  for (const { plot } of cards.values()) Plotly.purge(plot);
  paintCharts();
});
darkMode.addEventListener("change", paintCharts);
