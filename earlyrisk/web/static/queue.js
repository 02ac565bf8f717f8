// Who waits for a review: the gravest sign first, then the longest wait.

import { element } from "dom.js";
import { count, counted, moment, signMark, wait } from "format.js";
import { runOf } from "header.js";
import { listChange, subjectLink, subjectTable } from "lists.js";
import { facts, notice, tableRow } from "parts.js";
import { blurSwitch } from "reasons.js";
import { feedback, identity, isMine, mayReview, nextButton } from "reviewing.js";

export const load = (ask, { run }) => ask("queue", { run });

export const holdBack = (shown, fresh) => listChange(shown.rows, fresh.rows, fresh.waiting - shown.waiting);

export function content(queue, route, status) {
  const { rows, waiting, oldest_at, assessed_at } = queue;
  if (runOf(status, route.run).role !== "live") {
    return [element("h1", {}, "Review queue"), notice("Only a live run has a queue.")];
  }
  const row = (one) =>
    tableRow(
      [
        subjectLink({ run: route.run, subject: one.subject, queued: mayReview && "1" }),
        [signMark(one.sign), remarks(one)],
        wait(status.now - one.waiting_since),
      ],
      { id: `row ${one.subject}` },
    );
  return [
    element("div.row", {}, element("h1.wide", {}, "Review queue"), nextButton(route.run, waiting > 0)),
    facts({
      Waiting: count(waiting),
      "Longest wait": waiting > 0 && wait(status.now - oldest_at),
      "Last post assessed": assessed_at ? `${moment(assessed_at)} UTC` : "none yet",
    }),
    element("div.row.apart", {}, identity(), blurSwitch()),
    feedback(route),
    waiting
      ? subjectTable("Queue", ["Subject", "Gravest sign", "Waiting"], rows.map(row))
      : notice("Nobody is waiting."),
    waiting > rows.length && element("p.muted", {}, `${count(waiting - rows.length)} more wait after these.`),
  ];
}

function remarks({ notices, unreviewed, reviews, holder }) {
  const followups = Math.min(unreviewed, notices - 1);
  const said = [
    followups > 0 && counted(followups, "follow-up"),
    reviews > 0 && "reviewed before",
    holder && !isMine(holder) && `${holder.name} is reviewing`,
  ].filter(Boolean);
  return said.length > 0 && element("span.remarks.muted.small", {}, said.join(" · "));
}
