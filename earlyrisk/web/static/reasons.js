// Why a subject was reported: each passage, its sign in plain words, and the post's own date.

import { element, redraw } from "dom.js";
import { SIGNS, count, moment, rate, signMark } from "format.js";
import { button, id } from "parts.js";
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
export function reason({ id: key, follows, sign, k, score, run, raised_at, evidence }, route) {
  const origin = [
    `${follows ? "Follow-up" : "Alert"} in round ${count(k)}`,
    `score ${rate(score)}`,
    `raised ${moment(raised_at)} UTC${run === route.run ? "" : ` by the run ${run}`}`,
  ];
  return element(
    "section.card.reason",
    { id: `reason ${key}` },
    element("h2", {}, signMark(sign), " ", element("span.muted.small", {}, "as the model reads it")),
    evidence.map((one, place) => passage(one, route.subject, sign, `${key} ${place}`)),
    !evidence.length && element("p.muted", {}, "The model named no passage."),
    element("p.muted.small", {}, origin.join(" · ")),
  );
}

function passage({ post, start, end, written_at, signs, text }, subject, headline, key) {
  const address = postAddress(subject, post);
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
    element(
      "p.source",
      {},
      element("span", {}, written_at == null ? "Undated" : `Written ${moment(written_at).slice(0, -3)} UTC`),
      differs && element("span", {}, signs.map((sign) => SIGNS[sign]).join(" · ") || "No sign in this post alone"),
      element("span.muted", {}, "Post ", id(post)),
      address && element("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, "Open the post"),
    ),
  );
}

function quote(text, subject, key) {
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
    button("Show text", reveal, { id: `reveal ${key}`, key: "T" }),
  );
}

function postAddress(subject, post) {
  const ids = { subject, post };
  // A browser reads "." and ".." as steps in a path, however they are escaped.
  if (!settings.postUrl || Object.values(ids).some((text) => /^\.\.?$/.test(text))) return null;
  return settings.postUrl.replace(/\{(subject|post)\}/g, (_, name) => encodeURIComponent(ids[name]));
}
