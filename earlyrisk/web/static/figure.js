// Turns a chart's description into a Plotly figure.
//
// A chart is { title, note, x, y, series, marker? }. `x` and `y` are Plotly axes whose title is a string.
// A series is { name, x, y, colour, kind?, dash?, width? }: `colour` is a place in the palette, or "muted".

export const LIGHT = {
  paper: "#ffffff",
  ink: "#1a202c",
  muted: "#6b7485",
  grid: "#e9ebf0",
  series: ["#1f5fbf", "#d1581b", "#14866a", "#8a4fbf", "#a67c00", "#c23b7a"],
};
export const DARK = {
  paper: "#191d25",
  ink: "#e6e9ef",
  muted: "#9ea7b8",
  grid: "#282e39",
  series: ["#7db1ff", "#ff9a6b", "#5bd0a4", "#c39bf0", "#e8c35a", "#f58bbb"],
};
const FEW_POINTS = 30;

function trace({ name, x, y, colour, kind = "line", dash, width = 1 }, theme) {
  const color = theme[colour] ?? theme.series[colour % theme.series.length];
  const common = { name, x, y, cliponaxis: false };
  if (kind === "bar") return { ...common, type: "bar", width: 0.8 * width, marker: { color } };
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

export function figure({ x, y, series, marker }, theme) {
  const line = { color: theme.series[1], width: 1, dash: "dot" };
  return {
    data: series.map((one) => trace(one, theme)),
    layout: {
      font: { family: "system-ui, Segoe UI, Roboto, Arial, sans-serif", size: 12, color: theme.muted },
      paper_bgcolor: theme.paper,
      plot_bgcolor: theme.paper,
      margin: { l: 54, r: 12, t: 34, b: 44 },
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", font: { color: theme.ink } },
      hovermode: "x unified",
      hoverlabel: { font: { color: theme.ink }, bordercolor: theme.grid },
      barmode: "stack",
      uirevision: "kept",
      xaxis: axis({ showgrid: false, showline: true, spikethickness: 1, ...x }, theme),
      yaxis: axis({ rangemode: "tozero", hoverformat: ",.4~r", ...y }, theme),
      shapes: marker ? [{ type: "line", x0: marker, x1: marker, yref: "paper", y0: 0, y1: 1, line }] : [],
    },
  };
}

export const column = (rows, key) => rows.map((row) => row[key]);

/** An axis of whole numbers: left alone, a short one would get ticks at halves. */
export const whole = (title, highest) => ({ title, tickformat: ",d", ...(highest <= 8 && { dtick: 1 }) });

export const share = (title) => ({ title, range: [0, 1.03] });
