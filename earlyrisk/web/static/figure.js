// Turns a chart's description into a Plotly figure.
//
// A chart is { title, note, x, y, series, marker? }. `x` and `y` are Plotly axes whose title is a string.
// A series is { name, x, y, colour, kind?, dash? }: `colour` is a place in the palette, or "muted".
// A marker is { x, name? }: an upright line.

export const LIGHT = {
  paper: "#ffffff",
  ink: "#1a202c",
  muted: "#6b7485",
  grid: "#e9ebf0",
  series: ["#1f5fbf", "#d1581b", "#14866a", "#8a4fbf", "#a67c00", "#c23b7a"],
  lightness: 36,
};
export const DARK = {
  paper: "#191d25",
  ink: "#e6e9ef",
  muted: "#9ea7b8",
  grid: "#282e39",
  series: ["#7db1ff", "#ff9a6b", "#5bd0a4", "#c39bf0", "#e8c35a", "#f58bbb"],
  lightness: 62,
};
const FEW_POINTS = 30;
const GOLDEN_ANGLE = 137.5; // steps of this size round the colour wheel stay far apart
const DASHES = [undefined, "dashdot", "longdash", "longdashdot"];

/** Past the palette's end come new hues, with dashes too, since so many hues are hard to tell apart. */
export function stroke({ colour, dash }, theme) {
  if (colour === "muted") return { color: theme.muted, dash };
  const color =
    theme.series[colour] ?? `hsl(${Math.round(colour * GOLDEN_ANGLE + 85) % 360}, 65%, ${theme.lightness}%)`;
  return { color, dash: dash ?? DASHES[Math.floor(colour / theme.series.length) % DASHES.length] };
}

function trace(series, theme) {
  const { name, x, y, kind = "line", visible } = series;
  const { color, dash } = stroke(series, theme);
  const common = { name, x, y, visible, cliponaxis: false };
  if (kind === "bar") return { ...common, type: "bar", width: 0.8, marker: { color } };
  if (kind === "ring") {
    return { ...common, mode: "markers", marker: { color, size: 16, symbol: "circle-open", line: { width: 2 } } };
  }
  if (kind === "diamond") return { ...common, mode: "markers", marker: { color, size: 11, symbol: "diamond" } };
  return {
    ...common,
    mode: x.length === 1 || (x.length <= FEW_POINTS && kind === "line" && !dash) ? "lines+markers" : "lines",
    connectgaps: kind === "line",
    marker: { size: 5 },
    line: { color, dash, width: dash ? 1.5 : 2, shape: kind === "step" ? "hv" : "linear" },
  };
}

function axis({ title, ...settings }, theme) {
  return {
    title: { text: title, font: { size: 12 }, standoff: 8 },
    gridcolor: theme.grid,
    linecolor: theme.grid,
    zeroline: false,
    ticklabelstandoff: 4,
    automargin: true,
    fixedrange: true, // dragging scrolls the page on a touch screen
    ...settings,
  };
}

export function figure({ x, y, series, marker }, theme, layout = {}) {
  const line = { color: theme.muted, width: 1, dash: "dot" };
  const label = { text: marker?.name, x: marker?.x, yref: "paper", y: 1, yanchor: "bottom", showarrow: false };
  return {
    data: series.map((one) => trace(one, theme)),
    layout: {
      font: { family: "system-ui, Segoe UI, Roboto, Arial, sans-serif", size: 12, color: theme.muted },
      paper_bgcolor: theme.paper,
      plot_bgcolor: theme.paper,
      margin: { l: 54, r: 12, t: marker?.name ? 24 : 12, b: 44 },
      showlegend: false,
      hovermode: "x unified",
      hoverlabel: { font: { color: theme.ink }, bordercolor: theme.grid, namelength: -1 },
      barmode: "stack",
      xaxis: axis({ showgrid: false, showline: true, spikethickness: 1, ...x }, theme),
      yaxis: axis({ rangemode: "tozero", hoverformat: ",.4~r", ...y }, theme),
      shapes: marker ? [{ type: "line", x0: marker.x, x1: marker.x, yref: "paper", y0: 0, y1: 1, line }] : [],
      annotations: marker?.name ? [label] : [],
      ...layout,
    },
  };
}

/** The figure for a paper: on white, with a legend of its own below it that has room for every name. */
export function printedFigure(chart) {
  const names = chart.series.map(({ name }) => name);
  const stacked = names.join("").length > 48;
  const room = 12 + 20 * (stacked ? names.length : 1);
  const width = Math.max(560, 140 + 7 * Math.max(...names.map(({ length }) => length)));
  const legend = { orientation: stacked ? "v" : "h", x: 0, y: 0, yref: "container", yanchor: "bottom", maxheight: 1 };
  const layout = { width, height: 300 + room, showlegend: true };
  return figure(chart, LIGHT, { ...layout, legend: { ...legend, traceorder: "normal", font: { color: LIGHT.ink } } });
}

export const column = (rows, key) => rows.map((row) => row[key]);

/** An axis of whole numbers: left alone, a short one would get ticks at halves. */
export const whole = (title, highest) => ({ title, tickformat: ",d", ...(highest <= 8 && { dtick: 1 }) });

export const share = (title) => ({ title, range: [0, 1.03] });
