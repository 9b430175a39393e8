// The queue's nodes, and how full each is.

import { get, list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { between, clock, counted, duration, memory, number } from "../lib/format.js";
import { jobLink } from "../lib/links.js";
import { amounts } from "../parts/amounts.js";
import { drainCard } from "../parts/drains.js";
import { card, empty, heading, stat } from "../parts/layout.js";
import { capacityMeter, capacityStats, meter } from "../parts/meter.js";
import { loadOverview, standstill } from "../parts/queue.js";
import { jobCell, jobKey, pager, pageSize, table, tenantColumn } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function capacityPage(visit) {
  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const query = { node_pool: queue.Name, next_token: visit.params.get("from"), per_page: pageSize };
    /** @type {[Overview, Listing<QueueNode>]} */
    const [overview, { entries, next }] = await Promise.all([loadOverview(visit, queue), list("/v1/queue/nodes", query, visit.signal)]);
    /** @type {Drain[]} */
    const drains = queue.Drains ? await get("/v1/queue/drains", { node_pool: queue.Name }, visit.signal) : [];
    const key = h(
      "div.legend",
      {},
      h("span", {}, h("span.swatch.used"), "this queue"),
      h("span", {}, h("span.swatch.reserved"), "free, but reserved"),
      h("span", {}, h("span.swatch.others"), "the engine's other users"),
    );
    return () => [
      heading("Capacity", "In use is what running jobs asked for, which may be more than their tasks consume."),
      standstill(queue, overview),
      h(
        "div.stats",
        {},
        stat("Nodes", number(overview.Nodes), `from allocator ${queue.Allocator}`),
        stat("Allocations", number(queue.Running), "placed and not yet ended"),
        capacityStats(overview.Capacity),
      ),
      drains.length > 0 && drainCard(drains),
      overview.Reservations.length > 0 && reservationCard(overview),
      overview.Pools.length > 0 && poolCard(overview.Pools),
      card(
        "Nodes",
        key,
        entries.length > 0 ? nodeTable(entries) : empty("No nodes here", "The allocator reports them."),
        pager(visit, next),
      ),
    ];
  }
  return { title: "Capacity", tab: "capacity", load };
}

/** @param {QueueNode[]} nodes */
function nodeTable(nodes) {
  /** @param {QueueNode} node */
  const tags = (node) => [node.Datacenter, node.Class].map((text) => text && h("span.tag", {}, text));
  return table(nodes, (node) => node.ID, [
    { name: "Node", kind: "main", cell: (node) => [h("span.name", { title: node.ID }, node.Name), tags(node)] },
    { name: "Cores", kind: "graphic", cell: (node) => capacityMeter(node, "Cores") },
    { name: "Memory", kind: "graphic", cell: (node) => capacityMeter(node, "MemoryMB") },
    nodes.some((node) => node.Devices) && { name: "Devices", kind: "graphic", cell: (node) => node.Devices?.map(deviceMeter) },
    nodes.some((node) => node.DeviceFault) && { name: "Fault", cell: (node) => node.DeviceFault },
    { name: "Running", kind: "badges", cell: work },
  ]);
}

/** @param {Device} device */
function deviceMeter(device) {
  return [h("div.small.amounts", {}, device.Name, device.MemoryMB > 0 && `, ${memory(device.MemoryMB)} each`), meter(device)];
}

/** @param {QueueNode} node */
function work({ Jobs = [], Allocations }) {
  const unnamed = Jobs.reduce((left, job) => left - job.Allocations, Allocations);
  const links = Jobs.map((job) => [
    h("a.name.quiet", { href: jobLink(job), title: job.ID }, job.ID),
    job.Allocations > 1 && h("span.faint", {}, ` ×${number(job.Allocations)}`),
    " ",
  ]);
  return [links, unnamed > 0 && h("span.faint", {}, Jobs.length > 0 ? `and ${number(unnamed)} more` : counted(unnamed, "allocation"))];
}

/** @param {Pool[]} pools */
function poolCard(pools) {
  const rows = table(pools, (pool) => pool.Name, [
    { name: "Resource", kind: "main", cell: (pool) => h("span.name", { title: pool.Name }, pool.Name) },
    { name: "In use", kind: "graphic", cell: (pool) => meter(pool) },
  ]);
  return card("The queue's own resources", null, h("div", { id: "pools" }, rows));
}

/** @param {Overview} overview */
function reservationCard({ Reservations, RankedAt }) {
  /** @param {Reservation} reservation */
  const where = ({ NodeNames: names, NodeCount: count }) =>
    names.join(", ") + (count > names.length ? ` and ${number(count - names.length)} more` : "");
  /** @param {Reservation} reservation */
  const until = ({ StartsBy }) =>
    StartsBy
      ? `It starts by ${clock(StartsBy)}, within ${duration(between(RankedAt, StartsBy))}`
      : "It starts when jobs with no time limit end";
  const rows = table(Reservations, jobKey, [
    { name: "For", kind: "main", cell: (r) => jobCell(r) },
    tenantColumn,
    { name: "Amount", cell: (r) => amounts(r, r.Pooled) },
    { name: "Where", kind: "badges", cell: where },
    { name: "Until", kind: "prose", cell: until },
  ]);
  const rule = h("footer.faint", {}, "Another job may use this room only if its time limit shows that it will be out in time.");
  return card("Reserved", null, h("div", { id: "reservations" }, rows), rule);
}
