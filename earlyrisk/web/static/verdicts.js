// What reviewers made of the alerts, by sign and by week.

import { count, moment, percent, signName, wait } from "format.js";
import { card, pair, section, table, tableRow, tiles } from "parts.js";

export function verdicts({ waiting, reviews, confirmed, median_seconds, by_sign, by_week }) {
  const shares = (title, note, heading, rows, name) => {
    const row = (one) =>
      tableRow([
        name(one),
        percent(one.confirmed / one.reviews),
        ...[one.confirmed, one.false_alarms, one.unsure].map(count),
      ]);
    return card(title, note, table(title, [heading, "Share", "Confirmed", "False alarm", "Unsure"], rows.map(row)));
  };
  const note = "Verdicts show false alarms. They cannot show who was missed.";
  return [
    section("Reviews"),
    tiles([
      ["Waiting", count(waiting)],
      ["Reviews", count(reviews)],
      ["Time to review", wait(median_seconds), "the median"],
      ["Share confirmed", percent(confirmed / reviews), "of all reviews"],
    ]),
    pair(
      shares("Confirmed by sign", note, "Sign", by_sign, ({ sign }) => signName(sign)),
      shares("Confirmed by week", "By the week of the review.", "Week of", by_week, ({ week_at }) =>
        moment(week_at).slice(0, 10),
      ),
    ),
  ];
}
