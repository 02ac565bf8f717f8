// A chart's card: its legend, the plot, its numbers as a table, and a download.

import { element, redraw } from "dom.js";
import { DARK, LIGHT, figure, printedFigure, stroke } from "figure.js";
import { button, caption, table, tableRow } from "parts.js";

const MAX_TABLE_ROWS = 2000;
const PAPER_WIDTH = 620;
const darkMode = matchMedia("screen and (prefers-color-scheme: dark)");
const choices = new Map(); // by a chart's title: whether its table is open, and the series that are hidden
const painted = new Map(); // by a plot's node: the figure that it shows
let printing = false;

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

/** A report holds the library. The dashboard fetches it for its first chart, so that the queue opens at once. */
function fetchPlotly() {
  if (document.querySelector("script[src]")) return;
  const { nonce } = document.querySelector("script[nonce]");
  const script = Object.assign(document.createElement("script"), { nonce, src: "plotly.js", onload: redraw });
  script.onerror = () => script.remove(); // the next refresh tries again
  document.body.append(script);
}

function paint(plot, chart, theme) {
  if (!window.Plotly) return fetchPlotly();
  for (const old of painted.keys()) {
    if (!old.isConnected && painted.delete(old)) Plotly.purge(old);
  }
  const size = { width: printing ? PAPER_WIDTH : plot.clientWidth, height: plot.clientHeight };
  const { data, layout } = figure(chart, theme, size);
  const wanted = JSON.stringify([data, layout]);
  if (painted.get(plot) === wanted) return;
  painted.set(plot, wanted);
  const draw = () => painted.get(plot) === wanted && Plotly.react(plot, data, layout, { displayModeBar: false });
  // Drawing is slow, so the words come first. Printing cannot wait.
  if (printing) draw();
  else requestAnimationFrame(() => setTimeout(draw));
}

function legend({ title, series }, hidden, theme) {
  const entry = (one) => {
    const { color, dash } = stroke(one, theme);
    const click = () => {
      hidden.delete(one.name) || hidden.add(one.name);
      redraw();
    };
    const swatch = element("span.swatch", { "data-shape": dash ?? one.kind, style: `color: ${color}` });
    return element(
      "button",
      { id: `${title}: ${one.name}`, "aria-pressed": !hidden.has(one.name), click },
      swatch,
      one.name,
    );
  };
  return element("div.key", { role: "group", "aria-label": "Series shown" }, series.map(entry));
}

/** `exact` gives the numbers for the table, where the chart shows them in bins. */
export function chartCard({ exact, ...chart }) {
  const { title } = chart;
  if (!choices.has(title)) choices.set(title, { open: false, hidden: new Set() });
  const chosen = choices.get(title);
  const theme = darkMode.matches && !printing ? DARK : LIGHT;
  const visible = { ...chart, series: chart.series.filter(({ name }) => !chosen.hidden.has(name)) };
  const toggle = () => {
    chosen.open = !chosen.open;
    redraw();
  };
  const save = () => {
    const printed = printedFigure(visible);
    const { width, height } = printed.layout;
    Plotly.downloadImage(printed, { format: "svg", width, height, filename: title.toLowerCase().replace(/\W+/g, "-") });
  };
  const named = (name) => ({ id: `${name} ${title}`, "aria-label": `${title}: ${name}` });
  const after = (plot) => paint(plot, visible, theme);
  return element(
    "figure.card",
    { id: `chart ${title}` },
    element(
      "figcaption.row",
      {},
      caption(title, chart.note),
      button("Data", toggle, { ...named("Data"), "aria-expanded": chosen.open }),
      button("SVG", save, named("SVG")),
    ),
    legend(chart, chosen.hidden, theme),
    element(chart.low ? "div.plot.low" : "div.plot", { role: "img", "aria-label": `Chart: ${title}`, after }),
    chosen.open && numbers({ ...chart, ...exact }),
  );
}

for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    printing = name === "beforeprint";
    redraw();
  });
}
darkMode.addEventListener("change", redraw);
