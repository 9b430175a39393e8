// The jobs that have ended, latest first.

import { list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { between, clock, duration } from "../lib/format.js";
import { badge, empty } from "../parts/layout.js";
import { loadOverview, queueList } from "../parts/queue.js";
import { jobCell, jobKey, pager, pageSize, table, tenantColumn } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function finishedPage(visit) {
  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const { params, signal } = visit;
    const query = {
      node_pool: queue.Name,
      tenant: params.get("tenant"),
      next_token: params.get("from"),
      per_page: pageSize,
      reverse: "true",
    };
    /** @type {[Overview, Listing<JobRecord>]} */
    const [overview, { entries, next }] = await Promise.all([loadOverview(visit, queue), list("/v1/queue/history", query, signal)]);
    return () =>
      queueList(
        { visit, queue, overview, path: "finished" },
        null,
        entries.length > 0 ? recordTable(entries) : empty("Nothing has finished here", "Jobs appear here as they end."),
        pager(visit, next),
      );
  }
  return { title: "Finished", tab: "", load };
}

/** @param {JobRecord[]} records */
function recordTable(records) {
  return table(records, (record) => jobKey(record) + record.FinishTime, [
    { name: "Job", kind: "main", cell: (record) => jobCell(record) },
    { name: "Outcome", kind: "bare", cell: (record) => badge(record.Outcome) },
    tenantColumn,
    { name: "Waited", kind: "number", cell: ({ Placement }) => (Placement ? duration(Placement.Waited) : "–") },
    { name: "Ran", kind: "number", cell: ({ StartTime, FinishTime }) => (StartTime ? duration(between(StartTime, FinishTime)) : "–") },
    { name: "Ended", kind: "number", cell: (record) => clock(record.FinishTime) },
    { name: "Message", kind: "prose", cell: ({ Message }) => Message && h("span.clamp.faint", { title: Message }, Message) },
  ]);
}
