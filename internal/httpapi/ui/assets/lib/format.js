// Numbers and times as people read them.

const upToOneDecimal = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const upToTwoDecimals = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const twoDecimals = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "negative" });

/** @param {number} value */
export function number(value) {
  return upToOneDecimal.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} value */
export function points(value) {
  return twoDecimals.format(value).replace("-", "−");
}

/** @param {number} part From 0 to 1. */
export function percent(part) {
  if (part > 0 && part < 0.001) return part < 1e-6 ? "<0.0001%" : `${(part * 100).toPrecision(1)}%`;
  return `${number(part < 0.1 ? part * 100 : Math.round(part * 100))}%`;
}

/** @param {number} count */
export function fraction(count) {
  if (count > 0 && count < 0.005) return "<0.01";
  return count < 10 ? upToTwoDecimals.format(count) : number(count);
}

/** @param {number} count */
export function cores(count) {
  const text = fraction(count);
  return `${text} core${text === "1" ? "" : "s"}`;
}

/** @param {number} mb */
export function memory(mb) {
  if (mb < 1024) return `${number(mb)} MB`;
  return mb < 1024 ** 2 ? `${number(mb / 1024)} GB` : `${number(mb / 1024 ** 2)} TB`;
}

/**
 * Gives the two largest units.
 * @param {number} nanoseconds
 */
export function duration(nanoseconds) {
  const s = Math.max(0, Math.round(nanoseconds / 1e9));
  const parts = [`${Math.floor(s / 86400)}d`, `${Math.floor(s / 3600) % 24}h`, `${Math.floor(s / 60) % 60}m`, `${s % 60}s`];
  const first = parts.findIndex((part) => part[0] !== "0");
  const largest = parts.slice(first, first + 2).filter((part) => part[0] !== "0");
  return largest.join(" ") || "0s";
}

/**
 * Returns the nanoseconds from one time to another.
 * @param {string} from
 * @param {string} to
 */
export function between(from, to) {
  return (Date.parse(to) - Date.parse(from)) * 1e6;
}

/**
 * Gives local time, with the date unless that is today's.
 * @param {string | number} time RFC 3339, or Unix milliseconds.
 */
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

/** @param {number} count */
export function bytes(count) {
  if (count < 1024) return counted(count, "byte");
  return count < 1024 ** 2 ? `${number(count / 1024)} KB` : memory(count / 1024 ** 2);
}

/** @param {string} text One of the server's messages, which have no capital and no full stop. */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");
}
