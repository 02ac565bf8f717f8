// Where the figures come from: the server, or the snapshot inside a report. Both give the same answers.

import { outcomeOf } from "format.js";

export const { headings, pageSize, snapshot } = JSON.parse(document.getElementById("settings").textContent);

// Letter by letter, as the server does: in a whole word, a Greek sigma's case depends on its place.
const lower = (text) => text.replace(/./gu, (letter) => letter.toLowerCase());
const stored = (run) => snapshot.runs.find(({ name }) => name === run);

const OFFLINE = {
  runs: () => snapshot.runs.map(({ name }) => name),
  overview: ({ run }) => stored(run).overview,
  comparison: () => snapshot.comparison,
  story: ({ run, subject }) => ({
    story: stored(run).stories.find((story) => story.subject === subject),
    leftOut: stored(run).left_out,
  }),
  subjects({ run, show, search, page }) {
    const wanted = (row) => (show === "alerts" ? row.k != null : outcomeOf(row) === show);
    const rows = stored(run).listed.filter((row) => wanted(row) && lower(row.subject).includes(lower(search)));
    return { total: rows.length, rows: rows.slice((page - 1) * pageSize, page * pageSize) };
  },
};

export async function ask(topic, question = {}) {
  if (snapshot) return OFFLINE[topic](question);
  const response = await fetch(`api/${topic}?${new URLSearchParams(question)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
