// What the lists of waiting, running and finished jobs have in common.

import { get } from "../lib/api.js";
import { commandLine, withAddress } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { here, link } from "../lib/links.js";
import { drainNotice } from "./drains.js";
import { choices, heading, notice, stat } from "./layout.js";
import { capacityStats } from "./meter.js";

const lists = [
  { path: "", name: "Waiting" },
  { path: "running", name: "Running" },
  { path: "finished", name: "Finished" },
];

/**
 * @param {Visit} visit
 * @param {Queue} queue
 * @param {number} front How many of the first jobs are wanted.
 * @returns {Promise<Overview>}
 */
export function loadOverview(visit, queue, front = 1) {
  return get("/v1/queue/overview", { node_pool: queue.Name, per_page: front }, visit.signal);
}

/**
 * Says why a queue starts nothing, if that is so.
 * @param {Queue} queue
 * @param {Overview} overview
 */
export function standstill(queue, overview) {
  const resume = h("code", {}, commandLine("queue resume", { queue: queue.Name }));
  if (queue.Paused) return notice("warn", h("span", {}, "The queue is paused, so nothing starts. ", resume, " ends that."));
  if (overview.Outage) return notice("bad", `Nothing can start: ${withAddress(overview.Outage)}.`);
  if (overview.Nodes === 0) return notice("warn", "Nothing can start: the allocator has reported no nodes.");
  return drainNotice(queue);
}

/**
 * @param {{visit: Visit, queue: Queue, overview: Overview, path: string}} list
 * @param {Child} aside
 * @param {Child[]} content
 */
export function queueList({ visit, queue, overview, path }, aside, ...content) {
  const scope = scopeOf(visit);
  const options = lists.map((list, i) => ({ ...list, href: link(list.path, scope), current: list.path === path, key: String(i + 1) }));
  const { User } = visit.caller();
  const filter = [
    narrowing(visit, "tenant"),
    narrowing(visit, "user") || (User && h("a.button", { href: here({ user: User, from: "" }) }, "Only mine")),
  ];
  return [
    heading(["Queue ", h("span.faint", {}, queue.Name)], "The job with the highest score is next."),
    standstill(queue, overview),
    h(
      "div.stats",
      {},
      stat("Waiting", number(overview.Waiting), overview.Waiting === 1 ? "job" : "jobs"),
      stat("Running", number(queue.Running), `${queue.Running === 1 ? "allocation" : "allocations"} on ${counted(overview.Nodes, "node")}`),
      capacityStats(overview.Capacity),
    ),
    h("section.card", {}, h("header", {}, h("div.row", {}, choices("Jobs", options), filter), aside), content),
  ];
}

/**
 * Returns what the address narrows a list to.
 * @param {Visit} visit
 */
export function scopeOf({ params }) {
  return { tenant: params.get("tenant"), user: params.get("user") };
}

/**
 * Returns the link that undoes one such narrowing, if it is in force.
 * @param {Visit} visit
 * @param {"tenant" | "user"} by
 */
export function narrowing(visit, by) {
  const name = visit.params.get(by);
  const href = here({ [by]: "", from: "", before: "" });
  return name && h("a.button.filter", { href, title: `Show all ${by}s` }, h("span.faint", {}, by), h("span.name", {}, name), "×");
}
