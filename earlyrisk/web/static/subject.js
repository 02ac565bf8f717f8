// One subject: why they were reported, what reviewers said, and their timeline.

import { chartCard } from "chart.js";
import { element } from "dom.js";
import { share, whole } from "figure.js";
import { SIGNS, count, counted, moment, outcomeMark, rate, verdictMark, wait } from "format.js";
import { code, id, notice, pair, section, tiles, warning } from "parts.js";
import { blurAgain, blurSwitch, quote, reason, unreportedPosts } from "reasons.js";
import { checkHold, feedback, hold, identity, isMine, mayReview, release, verdictForm } from "reviewing.js";

export async function load(ask, route) {
  if (route.queued) await hold(route);
  const found = await ask("story", { run: route.run, subject: route.subject });
  checkHold(route.subject, found.story?.queued?.holder);
  return found;
}

// A verdict covers what is on the screen, so a follow-up must not slip in unnoticed.
export const holdBack = ({ story: shown }, { story: fresh }) =>
  mayReview && shown?.notices > 0 && fresh?.notices > shown.notices && "A new follow-up";

export function leave(next) {
  release(next);
  blurAgain();
}

export function content({ story, left_out }, route, { now }) {
  const heading = element("h1", {}, "Subject ", id(route.subject));
  if (!story) {
    const omitted = `This report leaves out ${count(left_out)} timelines to stay small. To see any of them, run `;
    return [heading, left_out ? notice(omitted, code("earlyrisk dashboard")) : notice("This run has no such subject.")];
  }
  const { alert, timeline, reasons, queued } = story;
  const mark = outcomeMark(story);
  return [
    element(
      "div.row",
      {},
      heading,
      element(
        "span.wide.muted",
        {},
        queued && `waiting ${wait(now - queued.waiting_since)}`,
        queued?.unreviewed > 1 && ` · ${count(queued.unreviewed)} to read, gravest then newest first`,
      ),
      (story.reviews.some(({ note }) => note) || reasons.some(({ evidence }) => evidence.some(({ text }) => text))) &&
        blurSwitch(),
    ),
    queued?.holder &&
      !isMine(queued.holder) &&
      warning(`${queued.holder.name} is reviewing this person now, in another window.`),
    reasons.length ? caseFile(story, route) : notice("This run has raised no alert for this subject."),
    element(
      "div.row.later",
      {},
      element("h2.wide", {}, "History"),
      mark && element("span.muted", {}, "By the gold label ", mark),
    ),
    tiles([
      ["This run's alert", alert ? `Round ${count(alert.k)}` : "None", alert && `at a score of ${rate(alert.score)}`],
      ["Rounds seen", count(story.rounds)],
      ["Latest score", rate(story.score), `highest ${rate(story.peak)}`],
      mark && ["ERDE5 cost", rate(story.erde_5), `ERDE50 cost ${rate(story.erde_50)}`],
    ]),
    timeline ? charts(story) : notice("This run has assessed none of this subject's posts."),
  ];
}

function caseFile({ reasons, reviews, notices, queued, unreported }, route) {
  const cards = (reviewed) => reasons.filter((one) => one.reviewed === reviewed).map((one) => reason(one, route));
  const [fresh, earlier] = [cards(false), cards(true)];
  return element(
    "div.case",
    {},
    element(
      "div.stack",
      {},
      fresh,
      unreportedPosts(unreported, route),
      reviews.length > 0 && reviewList(reviews, route),
      fresh.length > 0 && earlier.length > 0 && section("Reviewed earlier"),
      earlier,
    ),
    notices > 0 &&
      mayReview &&
      element(
        "section.card.review",
        { "aria-label": "Review" },
        element("h2.intro", {}, "Your verdict"),
        element(
          "p.muted.small",
          {},
          "A verdict cannot be changed afterwards.",
          element("span.intro", {}, " By keyboard: its number, then Enter."),
        ),
        verdictForm(route, notices),
        element("div.who", {}, identity()),
        feedback(route),
      ),
  );
}

function reviewList(reviews, { subject }) {
  const item = ({ verdict, reviewer, reviewed_at, note, number }) =>
    element(
      "li",
      {},
      element(
        "p",
        {},
        verdictMark(verdict),
        " ",
        id(reviewer),
        element("span.muted", {}, ` · ${moment(reviewed_at)} UTC`),
      ),
      note && element("div.note", {}, quote(note, subject, `note ${number}`)),
    );
  return element(
    "section.card.reviews",
    {},
    element("h3", {}, counted(reviews.length, "review")),
    element("ul", {}, reviews.map(item)),
  );
}

function charts({ timeline, alert, followups }) {
  const rounds = timeline.k.length;
  const frame = { x: { ...whole("Round (k)", rounds), range: [0.5, rounds + 0.5] }, marker: alert && { x: alert.k } };
  const line = (name, key, style) => ({ name, x: timeline.k, y: timeline[key] ?? [], ...style });
  const points = (name, colour, kind, x = []) => ({ name, colour, kind, x, y: x.map((k) => timeline.score[k - 1]) });
  const chart = (title, note, y, all, low = true) => {
    const series = all.filter(({ y }) => y.some((value) => value != null));
    return series.length > 0 && chartCard({ ...frame, title, note, y, series, low });
  };
  const highest = (timeline.severity ?? []).reduce((a, b) => Math.max(a, b), 3);
  const scores = [
    line("Score", "score", { colour: 0 }),
    line("Threshold", "threshold", { colour: "muted", dash: "dash", kind: "step" }),
    points("Evidence", 2, "ring", alert?.evidence),
    points("Alert", 1, "diamond", alert ? [alert.k] : []),
    points("Follow-up", 3, "diamond", followups),
  ];
  return [
    chart(
      "Score and threshold",
      "The subject's risk after each round. Scoring goes on after an alert.",
      share("Score"),
      scores,
      false,
    ),
    pair(
      chart(
        "Signs",
        "What each round tells of its writer.",
        share("Probability"),
        Object.entries(SIGNS).map(([key, name], place) => line(name, key, { colour: [1, 3, 4, 0][place] })),
      ),
      chart("Signals", "What the model says of each round alone.", share("Probability"), [
        line("Depression", "depression", { colour: 3 }),
        line("Stress", "stress", { colour: 2 }),
        line("Risk", "risk", { colour: "muted", dash: "dot" }),
      ]),
      chart(
        "Severity of depression",
        "The level of each round; 0 is the mildest. It does not measure the risk of suicide.",
        { ...whole("Level", highest), range: [0, highest] },
        [line("Severity", "severity", { colour: 4, kind: "bar" })],
      ),
    ),
  ];
}
