// A run's wall-clock speed: throughput, lag and the latency of its alerts.

import { chartCard } from "chart.js";
import { column } from "figure.js";
import { count, duration } from "format.js";
import { card, pair, section, table, tableRow, tiles } from "parts.js";

const FEWEST_STEPS = 3;

export function speed({ activity, latency }) {
  const rates = column(activity, "posts_per_second");
  const row = ({ stage, alerts, median, p95, p99 }) =>
    tableRow([stage, count(alerts), ...[median, p95, p99].map(duration)]);
  return [
    section("Wall-clock speed"),
    activity.length >= FEWEST_STEPS
      ? charts(activity)
      : tiles([
          ["Throughput", count(rates.reduce((a, b) => a + b) / rates.length), "posts per second"],
          ["Longest lag", duration(Math.max(...column(activity, "max_lag"))), "from receiving a batch to its commit"],
        ]),
    latency.length > 0 &&
      card(
        "Alert latency",
        "From receiving the post that raised the alert.",
        table("Alert latency", ["Until the alert was", "Alerts", "Median", "p95", "p99"], latency.map(row)),
      ),
  ];
}

function charts(activity) {
  const x = { title: "Time (UTC)", type: "date", nticks: 5, tickangle: 0 };
  const times = activity.map(({ time }) => new Date(time * 1000).toISOString().slice(0, -1));
  const series = (name, colour, key) => ({ name, colour, x: times, y: column(activity, key) });
  return pair(
    chartCard({
      title: "Throughput",
      note: "Posts committed, over the run's last day of work.",
      x,
      y: { title: "Posts per second" },
      series: [series("Posts per second", 0, "posts_per_second")],
    }),
    chartCard({
      title: "Lag",
      note: "From receiving a batch of posts to committing it.",
      x,
      y: { title: "Seconds" },
      series: [series("Mean", 0, "mean_lag"), series("Longest", 1, "max_lag")],
    }),
  );
}
