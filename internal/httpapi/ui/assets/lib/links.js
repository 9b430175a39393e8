// The dashboard's addresses. All that picks what a page shows is in its address, so that it can be shared.

import { withQuery } from "./api.js";

/** @import { Query } from "./api.js" */

export const base = "/ui/";

function params() {
  return new URLSearchParams(location.search);
}

/**
 * Returns the address of a page, in the same queue as this one.
 * @param {string} path
 * @param {Query} query
 */
export function link(path, query = {}) {
  return withQuery(base + path, { queue: params().get("queue"), ...query });
}

/**
 * Returns this page's address with some parameters changed.
 * @param {Query} changes
 */
export function here(changes) {
  return withQuery(location.pathname, { ...Object.fromEntries(params()), ...changes });
}

/**
 * @param {JobName} job
 * @param {Query} query
 */
export function jobLink(job, query = {}) {
  return link(`jobs/${encodeURIComponent(job.ID)}`, { namespace: job.Namespace === "default" ? "" : job.Namespace, ...query });
}

/** Returns the query that has this server answer for itself, on the page that is most wanted when there is no leader. */
export function leaderless() {
  return { stale: location.pathname === `${base}servers` ? "true" : "" };
}

/** @param {Queue[]} queues */
export function chosenQueue(queues) {
  const name = params().get("queue");
  return queues.find((queue) => queue.Name === (name || "default")) ?? (name ? undefined : queues[0]);
}

/** @param {string} address */
export function go(address) {
  const elsewhere = new URL(address, location.href).pathname !== location.pathname;
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  if (!elsewhere) return;
  scrollTo(0, 0);
  document.getElementById("main")?.focus({ preventScroll: true });
}

/**
 * Calls back when the address changes, which the dashboard's own links do without a reload.
 * @param {() => void} changed
 * @param {AbortSignal} signal
 */
export function followLinks(changed, signal) {
  /** @param {MouseEvent} event */
  function follow(event) {
    const address = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
    if (!address?.startsWith(base) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(address);
  }
  addEventListener("popstate", changed, { signal });
  addEventListener("click", follow, { signal });
}
