// What the page shows is kept after the address's #, so that links and the back button work offline too.

const BLANK = {
  view: "",
  run: "",
  subject: "",
  queued: "", // set if the subject was taken from the queue
  show: "",
  search: "",
  without: "", // a run whose alerted subjects are left out of the list
  at: "", // the place in the list
  against: "", // the run that the others are compared with
};

export const current = () => ({ ...BLANK, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

export const link = (route) => `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;

/** Change the address without a new entry in the browser's history. */
export const rewrite = (route) => history.replaceState(history.state, "", link(route));

/** Change part of the route, and show the result. While the reader types, wait for a pause first. */
export function adjust(changes, { typing = false } = {}) {
  rewrite({ ...current(), ...changes });
  dispatchEvent(new CustomEvent("adjusted", { detail: { typing } }));
}

export const go = (route) => location.assign(link(route));
