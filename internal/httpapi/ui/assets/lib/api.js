// Calls to the server's HTTP API. The token travels in a header, and nowhere else.

import { withAddress } from "./commands.js";
import { sentence } from "./format.js";
import { secret } from "./session.js";

/** @typedef {Record<string, string | number | null | undefined>} Query Empty values are left out. */

const patience = 30_000;

/** How far the server's clock is ahead of the browser's, in milliseconds. */
let skew = 0;

/** Returns the time by the server's clock, to within a second. The browser's may be far out. */
export function serverNow() {
  return new Date(Date.now() + skew).toISOString();
}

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
 * @param {object} [payload]
 */
export async function call(method, path, query, signal, payload) {
  /** @type {Record<string, string>} */
  const headers = secret() ? { "X-Nomad-Token": secret() } : {};
  const body = payload ? JSON.stringify(payload) : null;
  const response = await fetch(withQuery(path, query), { method, headers, body, signal, cache: "no-store" }).catch(unanswered);
  const ahead = Date.parse(response.headers.get("Date") ?? "") + 500 - Date.now();
  if (Math.abs(ahead - skew) > 1000) skew = ahead;
  if (response.ok) return response;
  const text = (await response.text().catch(unanswered)).trim().slice(0, 1000) || `status ${response.status}`;
  throw new Refusal(response.status, sentence(withAddress(text)));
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
 * Gets an answer of which there may be more pages.
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function answer(path, query, signal) {
  const response = await call("GET", path, query, inTime(signal));
  const { headers } = response;
  return { body: await response.json().catch(unanswered), next: headers.get("X-Nomad-NextToken") ?? "", headers };
}

/**
 * Gets one page of a list.
 * @template T
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Listing<T>>}
 */
export async function list(path, query, signal) {
  const { body, next, headers } = await answer(path, query, signal);
  return {
    entries: body,
    next,
    total: Number(headers.get("X-Usher-Total")),
    rankedAt: headers.get("X-Usher-Ranked-At") ?? "",
    historyEnd: headers.get("X-Usher-History-End") ?? "",
  };
}

/**
 * @param {"PUT" | "DELETE"} method
 * @param {string} path
 * @param {Query} query
 * @param {object} [payload]
 * @returns {Promise<{Warnings?: string[] | null, Stopped?: number, Denied?: number}>}
 */
export async function write(method, path, query, payload) {
  return (await call(method, path, query, inTime(), payload)).json().catch(unanswered);
}

/**
 * @param {string} id
 * @param {string} action
 */
export function jobPath(id, action = "") {
  return `/v1/job/${encodeURIComponent(id)}${action && `/${action}`}`;
}
