// Why a subject was reported: each passage, its sign in plain words, and the post's own date.

import { element, redraw } from "dom.js";
import { SIGNS, count, counted, moment, rate, signMark } from "format.js";
import { button, caption, id } from "parts.js";
import { preference, settings } from "source.js";

const blurring = preference("blur");
let revealedFor = null; // the subject whose text the reader has asked for

const isBlurred = (subject) => Boolean(blurring.get()) && revealedFor !== subject;
export const blurAgain = () => (revealedFor = null);

export function blurSwitch() {
  const change = ({ target }) => {
    blurring.set(target.checked ? "1" : "");
    blurAgain();
    redraw();
  };
  const box = { id: "blur", type: "checkbox", checked: Boolean(blurring.get()), change };
  return element("label.switch", {}, element("input", box), "Blur text until I ask");
}

/** An alert or a follow-up. */
export function reason({ id: key, follows, sign, k, score, run, raised_at, evidence, reviewed }, route) {
  const origin = [
    `The model's reading, at a score of ${rate(score)}`,
    `raised ${moment(raised_at)} UTC${run === route.run ? "" : ` by the run ${run}`}`,
  ];
  return element(
    "section.card.reason",
    { id: `reason ${key}`, "data-unreviewed": reviewed ? null : "" },
    element(
      "h2",
      {},
      signMark(sign),
      " ",
      element("span.muted.small", {}, `${follows ? "Follow-up" : "Alert"} in round ${count(k)}`),
    ),
    evidence.map((one, place) => passage(one, route.subject, sign, `${key} ${place}`)),
    !evidence.length && element("p.muted", {}, "The model named no passage."),
    element("p.muted.small", {}, origin.join(" · ")),
  );
}

function passage({ post, start, end, written_at, signs, text }, subject, headline, key) {
  const differs = signs.join() !== (headline ?? "");
  return element(
    "div.passage",
    {},
    text
      ? quote(text, subject, key)
      : element(
          "p.muted",
          {},
          "No text is kept here.",
          end > 0 && ` Read characters ${count(start)} to ${count(end)} of the post.`,
        ),
    source(
      subject,
      post,
      written_at,
      differs && (signs.map((sign) => SIGNS[sign]).join(" · ") || "No sign in this post alone"),
    ),
  );
}

function source(subject, post, written_at, remark) {
  const address = postAddress(subject, post);
  return element(
    "p.source",
    {},
    element("span", {}, written_at == null ? "Undated" : `Written ${moment(written_at).slice(0, -3)} UTC`),
    remark && element("span", {}, remark),
    element("span.muted", {}, "Post ", id(post)),
    address && element("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, "Open the post"),
  );
}

/** Posts that scored high, but came too soon after the last report to raise a follow-up. */
export function unreportedPosts({ total, rounds }, { subject }) {
  const line = ({ post, written_at, sign, risk }) =>
    source(subject, post, written_at, [signMark(sign), ` (${rate(risk)})`]);
  const part = total > rounds.length ? ` These are the ${rounds.length} gravest and newest.` : "";
  const note = `Too soon after the last report to raise a follow-up, so no text is kept. Read them on your platform.${part}`;
  return (
    total > 0 &&
    element(
      "section.card.warning.unreported",
      {},
      caption(`${counted(total, "more high-scoring post")} since the alert`, note),
      rounds.map(line),
    )
  );
}

export function quote(text, subject, key) {
  if (!isBlurred(subject)) return element("blockquote.id", { dir: "auto" }, text);
  const reveal = () => {
    revealedFor = subject;
    redraw();
  };
  // The words are replaced as well as blurred, so that neither a screen reader nor a search gives them away.
  return element(
    "div.veiled",
    {},
    element("blockquote.id", { "aria-hidden": true }, text.replace(/\S/gu, "x")),
    button("Show text", reveal, { id: `reveal ${key}`, key: "0" }),
  );
}

function postAddress(subject, post) {
  const ids = { subject, post };
  // A browser reads "." and ".." as steps in a path, however they are escaped.
  if (!settings.postUrl || Object.values(ids).some((text) => /^\.\.?$/.test(text))) return null;
  return settings.postUrl.replace(/\{(subject|post)\}/g, (_, name) => encodeURIComponent(ids[name]));
}
