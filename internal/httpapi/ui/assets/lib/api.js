// Calls to the server's HTTP API. The token travels in a header, and nowhere else.

import { secret } from "./session.js";

/** @typedef {Record<string, string | number | null | undefined>} Query Empty values are left out. */

const patience = 30_000;

/** Refusal is a call that failed. Its status is 0 if no answer came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Reports whether trying again later may help.
 * @param {unknown} error
 * @returns {error is Refusal}
 */
export function isOutage(error) {
  return error instanceof Refusal && (error.status === 0 || error.status === 429 || error.status >= 500);
}

/** @returns {never} */
function unanswered() {
  throw new Refusal(0, "The server does not answer.");
}

/**
 * @param {string} path
 * @param {Query} query
 */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length > 0 ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}

/**
 * Returns once the answer's headers have come.
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function call(method, path, query, signal) {
  /** @type {Record<string, string>} */
  const headers = secret() ? { "X-Nomad-Token": secret() } : {};
  const response = await fetch(withQuery(path, query), { method, headers, signal, cache: "no-store" }).catch(unanswered);
  if (response.ok) return response;
  const text = (await response.text().catch(unanswered)).trim().slice(0, 1000) || `status ${response.status}`;
  throw new Refusal(response.status, text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, "."));
}

/** @param {AbortSignal} [signal] */
function inTime(signal) {
  return AbortSignal.any([AbortSignal.timeout(patience), ...(signal ? [signal] : [])]);
}

/**
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, query = {}, signal = undefined) {
  return (await call("GET", path, query, inTime(signal))).json().catch(unanswered);
}

/**
 * @template T
 * @typedef {{entries: T[], next: string, total: number, rankedAt: string, historyEnd?: string}} Listing
 */

/**
 * Gets one page of a list.
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Listing<T>>}
 */
export async function list(path, query, signal) {
  const response = await call("GET", path, query, inTime(signal));
  return {
    entries: await response.json().catch(unanswered),
    next: response.headers.get("X-Nomad-NextToken") ?? "",
    total: Number(response.headers.get("X-Usher-Total")),
    rankedAt: response.headers.get("X-Usher-Ranked-At") ?? "",
    historyEnd: response.headers.get("X-Usher-History-End") ?? "",
  };
}

/**
 * @param {"PUT" | "DELETE"} method
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<{Warnings?: string[] | null}>}
 */
export async function write(method, path, query) {
  return (await call(method, path, query, inTime())).json().catch(unanswered);
}

/**
 * @param {string} id
 * @param {string} action
 */
export function jobPath(id, action = "") {
  return `/v1/job/${encodeURIComponent(id)}${action && `/${action}`}`;
}
