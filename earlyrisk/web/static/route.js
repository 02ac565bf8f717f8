// What the page shows is kept after the address's #, so that links and the back button work offline too.

const DEFAULTS = { view: "overview", run: "", subject: "", show: "alerts", search: "", page: "1" };

export const current = () => ({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

export function link(route) {
  const given = Object.entries(route).filter(([key, value]) => String(value) !== DEFAULTS[key]);
  return `#${new URLSearchParams(given)}`;
}

/** Change part of the route without a new entry in the browser's history. */
export const adjust = (changes) => location.replace(link({ ...current(), ...changes }));
