// The allocations that hold the queue's resources.

import { list } from "../lib/api.js";
import { between, duration } from "../lib/format.js";
import { isLimited } from "../lib/session.js";
import { amounts } from "../parts/amounts.js";
import { jobControls } from "../parts/controls.js";
import { badge, empty } from "../parts/layout.js";
import { loadOverview, queueList, scopeOf } from "../parts/queue.js";
import { barsFor, legend } from "../parts/score.js";
import { jobCell, ownerColumn, pager, pageSize, table, tenantColumn } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function runningPage(visit) {
  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const query = { node_pool: queue.Name, ...scopeOf(visit), next_token: visit.params.get("from"), per_page: pageSize };
    /** @type {[Overview, Listing<LiveAllocation>]} */
    const [overview, { entries, next }] = await Promise.all([
      loadOverview(visit, queue),
      list("/v1/queue/allocations", query, visit.signal),
    ]);
    const advice = isLimited(visit.caller()) ? "Your token shows only the jobs within its reach." : "Jobs appear here as they start.";
    return () =>
      queueList(
        { visit, queue, overview, path: "running" },
        legend(queue.Weights),
        entries.length > 0 ? allocationTable(visit, entries, overview.RankedAt) : empty("Nothing is running here", advice),
        pager(visit, next),
      );
  }
  return { title: "Running", tab: "", load };
}

/**
 * @param {Visit} visit
 * @param {LiveAllocation[]} allocations
 * @param {string} now By the server's clock.
 */
function allocationTable(visit, allocations, now) {
  const bar = barsFor(allocations.map((a) => a.Placement));
  /** @param {LiveAllocation} a */
  const elapsed = (a) => duration(between(a.Placement.Time, now)) + (a.TimeLimit > 0 ? ` of ${duration(a.TimeLimit)}` : "");
  return table(allocations, (a) => a.ID, [
    {
      name: "Job",
      kind: "main",
      cell: (a) => jobCell({ ...a, ID: a.JobID }, a.Index > 0 && `${a.Group}[${a.ArrayIndex}]`, { allocation: a.Index > 0 ? a.ID : "" }),
    },
    { name: "State", kind: "bare", cell: (a) => [badge(a.State), a.Placement.Route !== "head" && [" ", badge(a.Placement.Route)]] },
    ownerColumn,
    tenantColumn,
    { name: "Score at start", kind: "graphic", cell: (a) => bar(a.Placement) },
    { name: "Node", cell: (a) => a.NodeName },
    { name: "Holds", cell: (a) => amounts(a, a.Pooled) },
    { name: "Time", kind: "number", cell: elapsed },
    visit.caller().MayControl && { name: "Actions", kind: "actions", cell: (a) => jobControls(visit, { ...a, ID: a.JobID }, ["stop"]) },
  ]);
}
