// What the lists of waiting, running and finished jobs have in common.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { here, link } from "../lib/links.js";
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
  if (queue.Paused)
    return notice("warn", h("span", {}, "The queue is paused, so nothing starts. ", h("code", {}, "usher queue resume"), " ends that."));
  if (overview.Outage) return notice("bad", `Nothing can start: ${overview.Outage}.`);
  return overview.Nodes === 0 && notice("warn", "Nothing can start: the allocator has reported no nodes.");
}

/**
 * @param {{visit: Visit, queue: Queue, overview: Overview, path: string}} list
 * @param {Child} aside
 * @param {Child[]} content
 */
export function queueList({ visit, queue, overview, path }, aside, ...content) {
  const tenant = visit.params.get("tenant");
  const options = lists.map((list, i) => ({ ...list, href: link(list.path, { tenant }), current: list.path === path, key: String(i + 1) }));
  const filter =
    tenant && h("a.button.filter", { href: here({ tenant: "", from: "" }), title: "Show all tenants" }, h("span.name", {}, tenant), "×");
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
