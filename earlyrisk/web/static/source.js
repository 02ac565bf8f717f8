// Where the figures come from: the server, or the snapshot inside a report. Both give the same answers.

export const settings = JSON.parse(document.getElementById("settings").textContent);
export const { snapshot } = settings;

const TIMEOUT_MS = 10_000;

// The same as the server's: it ignores case, and how Unicode spells a letter.
const plain = (text) => text.normalize("NFKD").toLowerCase().toUpperCase();
const stored = (run) => snapshot.runs.find(({ name }) => name === run);

const OFFLINE = {
  status: () => ({ ...snapshot.status, now: snapshot.written_at }),
  queue: ({ run }) => stored(run).queue,
  overview: ({ run }) => stored(run).overview,
  comparison: () => snapshot.comparison,
  story: ({ run, subject }) => ({
    story: stored(run).stories.find((story) => story.subject === subject),
    left_out: stored(run).left_out,
  }),
  subjects({ run, show, search, without, at }) {
    const listed = (run, show) => stored(run).lists[show].map((place) => stored(run).listed[place]);
    const excluded = new Set(without ? listed(without, "alerts").map(({ subject }) => subject) : []);
    const rows = listed(run, show).filter(
      ({ subject }) => !excluded.has(subject) && plain(subject).includes(plain(search)),
    );
    const size = settings.pageSize;
    const last = Math.max(0, rows.length - size);
    const before = at === "last" || Number(at) >= rows.length ? last : Math.max(0, parseInt(at) || 0);
    return {
      rows: rows.slice(before, before + size),
      total: rows.length,
      before,
      previous: String(before - size),
      next: String(before + size),
      left_out: stored(run).left_out,
    };
  },
};

export class Timeout extends Error {}

async function request(path, { headers, ...options } = {}) {
  // Another site's page cannot send this header, so the server takes it as proof that the request is ours.
  const ours = { "X-Requested-With": "earlyrisk", ...headers };
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers: ours, signal: AbortSignal.timeout(TIMEOUT_MS) });
    body = await response.text();
  } catch (error) {
    if (error.name === "TypeError") throw new Error("The dashboard cannot be reached.");
    throw new Timeout("The dashboard is slow to answer.");
  }
  // A proxy's own error page is no message.
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  if (!response.ok) throw new Error(explained ? body : `The dashboard gave the error ${response.status}.`);
  return { answer: JSON.parse(body), age: 1000 * Number(response.headers.get("Age")) };
}

/** Return a function that asks questions, and keeps in `asOf` the time of its oldest answer. */
export function asker() {
  async function ask(topic, question = {}) {
    if (snapshot) return OFFLINE[topic](question);
    const { answer, age } = await request(`${topic}?${new URLSearchParams(question)}`);
    ask.asOf = Math.min(ask.asOf, Date.now() - age);
    return answer;
  }
  return Object.assign(ask, { asOf: Date.now() });
}

export async function send(action, fields) {
  const headers = { "Content-Type": "application/json" };
  // `keepalive` lets the request finish if the tab is closed.
  return (await request(action, { method: "POST", headers, body: JSON.stringify(fields), keepalive: true })).answer;
}

/** A setting that this browser keeps. It may refuse to, and then the setting lasts as long as the page. */
export function preference(name) {
  let value = "";
  try {
    value = localStorage.getItem(`earlyrisk ${name}`) ?? "";
  } catch {}
  return {
    get: () => value,
    set(chosen) {
      value = chosen;
      try {
        localStorage.setItem(`earlyrisk ${name}`, chosen);
      } catch {}
    },
  };
}
