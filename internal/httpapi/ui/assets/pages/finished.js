// The jobs that have ended, latest first.

import { list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { between, clock, duration } from "../lib/format.js";
import { isLimited } from "../lib/session.js";
import { amounts } from "../parts/amounts.js";
import { badge, empty } from "../parts/layout.js";
import { loadOverview, queueList, scopeOf } from "../parts/queue.js";
import { ownerColumn, pager, pageSize, recordCell, table, tenantColumn } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function finishedPage(visit) {
  const { params, signal } = visit;
  /** @type {Listing<JobRecord>} */
  let listing;

  /**
   * A quiet tenant's page has the server look through all the history, so a poll asks only about what has been added.
   * @param {Queue} queue
   * @param {boolean} asked
   */
  async function loadRecords(queue, asked) {
    const scope = { node_pool: queue.Name, ...scopeOf(visit) };
    if (!asked) {
      const news = await list("/v1/queue/history", { ...scope, next_token: listing.historyEnd, per_page: 1 }, signal);
      // Restoring a snapshot takes the history back.
      const rewound = Number(news.historyEnd) < Number(listing.historyEnd);
      if (!rewound && (news.entries.length === 0 || params.get("from"))) return { ...listing, historyEnd: news.historyEnd ?? "" };
    }
    return list("/v1/queue/history", { ...scope, next_token: params.get("from"), per_page: pageSize, reverse: "true" }, signal);
  }

  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const [overview, loaded] = await Promise.all([loadOverview(visit, queue), loadRecords(queue, round.asked)]);
    listing = loaded;
    const { entries, next } = listing;
    const advice = isLimited(visit.caller()) ? "Your token shows only the jobs within its reach." : "Jobs appear here as they end.";
    return () =>
      queueList(
        { visit, queue, overview, path: "finished" },
        null,
        entries.length > 0 ? recordTable(entries) : empty("Nothing has finished here", advice),
        pager(visit, next),
      );
  }
  return { title: "Finished", tab: "", load };
}

/** @param {JobRecord[]} records */
function recordTable(records) {
  return table(records, (record) => String(record.Number), [
    { name: "Job", kind: "main", cell: recordCell },
    { name: "Outcome", kind: "bare", cell: (record) => badge(record.Outcome) },
    ownerColumn,
    tenantColumn,
    { name: "Asked for", cell: (record) => amounts(record, record.Named) },
    { name: "Waited", kind: "number", cell: ({ Placement }) => (Placement ? duration(Placement.Waited) : "–") },
    { name: "Ran", kind: "number", cell: ({ StartTime, FinishTime }) => (StartTime ? duration(between(StartTime, FinishTime)) : "–") },
    { name: "Ended", kind: "number", cell: (record) => clock(record.FinishTime) },
    { name: "Message", kind: "prose", cell: ({ Message }) => Message && h("span.clamp.faint", { title: Message }, Message) },
  ]);
}
