// Numbers, times and names as people read them, in the browser's language and time zone.

const formats = [0, 1].map((digits) => new Intl.NumberFormat([], { maximumFractionDigits: digits }));
const clocks = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export const number = (value, digits = 0) => formats[digits].format(value);
export const rough = (value) => number(value, value < 100 ? 1 : 0);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const distance = (metres) => (metres < 1000 ? `${number(metres)} m` : `${rough(metres / 1000)} km`);
export const clock = (time) => clocks.format(new Date(time));
export const longDate = (time) => new Date(time).toLocaleDateString([], { dateStyle: "full" });
export const who = ({ user, device }) => (device ? `${user} · ${device}` : user);
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes % 60 && minutes < 6000
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : `${number(minutes / 60)} h`;
}

export function mass(grams) {
  if (grams < 1000) return `${number(grams)} g`;
  return grams < 1e6 ? `${rough(grams / 1e3)} kg` : `${rough(grams / 1e6)} t`;
}

export const bytes = (size) => (size < 1e9 ? `${rough(size / 1e6)} MB` : `${rough(size / 1e9)} GB`);

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (seconds > 2 * 86400) return `${Math.floor(seconds / 86400)} days ago`;
  return seconds < 10 ? "just now" : `${duration(seconds)} ago`;
}

/** The local midnight that begins a time's day, or one some days later. */
export function midnight(time, days = 0) {
  const date = new Date(time);
  return +new Date(date.getFullYear(), date.getMonth(), date.getDate() + days);
}

/** A time's local date as YYYY-MM-DD. */
export const dateOf = (time) =>
  new Date(new Date(time) - 60000 * new Date(time).getTimezoneOffset()).toISOString().slice(0, 10);
