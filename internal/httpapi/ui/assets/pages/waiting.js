// The waiting jobs, in order.

import { list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, number } from "../lib/format.js";
import { here } from "../lib/links.js";
import { jobControls } from "../parts/controls.js";
import { asOf, badge, empty } from "../parts/layout.js";
import { loadOverview, queueList } from "../parts/queue.js";
import { barsFor, legend } from "../parts/score.js";
import { jobCell, jobKey, pager, pageSize, table, tenantColumn } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function waitingPage(visit) {
  const [tenant, from] = [visit.params.get("tenant"), visit.params.get("from")];
  /** @type {Listing<QueueJob>} */
  let listing;

  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const atFront = !tenant && !from;
    const overview = await loadOverview(visit, queue, atFront ? pageSize : 1);
    const { Front, Waiting, Long } = overview;
    if (atFront) {
      listing = {
        entries: Front,
        next: Waiting > Front.length ? String(Front.length + 1) : "",
        total: Waiting,
        rankedAt: overview.RankedAt,
      };
    } else if (round.asked || !Long) {
      listing = await list("/v1/queue/jobs", { node_pool: queue.Name, tenant, next_token: from, per_page: pageSize }, visit.signal);
    }
    const { entries, next, total, rankedAt } = listing;
    const range = `Positions ${number(entries[0]?.Position ?? 0)} to ${number(entries.at(-1)?.Position ?? 0)} of ${number(total)}`;
    const restBlocked = atFront && Long && entries.length < pageSize;
    return () =>
      queueList(
        { visit, queue, overview, path: "" },
        legend(queue.Weights),
        Long && !atFront && asOf(rankedAt, "In a queue this long, only the first page is kept live, and only unfiltered.", visit),
        entries.length > 0 ? jobTable(visit, entries) : nothing(total, restBlocked),
        entries.length > 0 && pager(visit, next, range + (restBlocked ? ". The rest cannot start now." : "")),
      );
  }

  /**
   * @param {number} total
   * @param {boolean} blocked
   */
  function nothing(total, blocked) {
    if (total === 0) return empty("Nothing is waiting", ["Queue a job with ", h("code", {}, "usher run -- COMMAND"), "."]);
    if (blocked) {
      const why = "They are held, at a limit, waiting for other jobs or for their scores.";
      return empty(`None of ${counted(total, "job")} can start now`, why, h("a.button", { href: here({ from: 1 }) }, "List them"));
    }
    const back = h("a.button", { href: here({ tenant: "", from: "" }) }, "Go to the front");
    return empty(tenant ? "This tenant has no jobs here" : "The queue is not that long", `${counted(total, "job")} in all.`, back);
  }

  return { title: "Queue", tab: "", load };
}

/**
 * @param {Visit} visit
 * @param {QueueJob[]} jobs
 */
function jobTable(visit, jobs) {
  return table(jobs, jobKey, [
    { name: "#", kind: "rank", cell: (job) => number(job.Position) },
    { name: "Job", kind: "main", cell: (job) => jobCell(job, job.Unplaced > 1 && `×${number(job.Unplaced)}`) },
    tenantColumn,
    { name: "Score", kind: "graphic", cell: barsFor(jobs) },
    { name: "Waited", kind: "number", cell: (job) => duration(job.Waited) },
    { name: "Why it waits", kind: "prose", cell: reason },
    visit.token?.Role !== "read" && {
      name: "Actions",
      kind: "actions",
      cell: (job) => jobControls(visit, job, [job.Cause === "held" ? "release" : "hold", "stop"]),
    },
  ]);
}

/** @param {QueueJob} job */
function reason({ Cause, Reason }) {
  const usual = Cause === "jobs-ahead" || Cause === "resources";
  return h("span.clamp", { title: Reason, class: Cause === "jobs-ahead" && "faint" }, (!usual || !Reason) && [badge(Cause), " "], Reason);
}
