// The waiting jobs, in order.

import { list } from "../lib/api.js";
import { commandLine, withAddress } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { between, counted, duration, number } from "../lib/format.js";
import { here } from "../lib/links.js";
import { paced } from "../lib/paced.js";
import { jobControls } from "../parts/controls.js";
import { asOf, badge, empty } from "../parts/layout.js";
import { loadOverview, queueList, scopeOf } from "../parts/queue.js";
import { barsFor, legend } from "../parts/score.js";
import { jobCell, jobKey, ownerColumn, pager, pageSize, table, tenantColumn } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function waitingPage(visit) {
  const [scope, from] = [scopeOf(visit), visit.params.get("from")];
  const narrowed = Boolean(scope.tenant || scope.user);
  /** @type {Listing<QueueJob>} */
  let listing;
  let queueName = "";
  /** When the visitor last asked. A long queue's order is shared for some seconds, so the first answer may be from before then. */
  let askedAt = "";
  const depths = paced(() => {
    const query = { node_pool: queueName, ...scope, next_token: from, per_page: pageSize };
    return /** @type {Promise<Listing<QueueJob>>} */ (list("/v1/queue/jobs", query, visit.signal));
  });

  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const atFront = !narrowed && !from;
    queueName = queue.Name;
    const overview = await loadOverview(visit, queue, atFront ? pageSize : 1);
    const { Front, Waiting, Long } = overview;
    if (atFront) {
      listing = {
        entries: Front,
        next: Waiting > Front.length ? String(Front.length + 1) : "",
        total: Waiting,
        rankedAt: overview.RankedAt,
      };
    } else {
      if (round.asked) askedAt = overview.RankedAt;
      listing = await depths.get(Waiting, round.asked || between(listing.rankedAt, askedAt) > 0);
    }
    const { entries, next, total, rankedAt } = listing;
    const range = `Positions ${number(entries[0]?.Position ?? 0)} to ${number(entries.at(-1)?.Position ?? 0)} of ${number(total)}`;
    const restBlocked = atFront && Long && entries.length < pageSize;
    return () =>
      queueList(
        { visit, queue, overview, path: "" },
        legend(queue.Weights),
        asOf(rankedAt, depths.rest, visit),
        entries.length > 0 ? jobTable(visit, entries) : nothing(total, restBlocked),
        entries.length > 0 && pager(visit, next, range + (restBlocked ? ". The rest cannot start now." : "")),
      );
  }

  /**
   * @param {number} total
   * @param {boolean} blocked
   */
  function nothing(total, blocked) {
    const run = h("code", {}, commandLine("run", { queue: queueName }, "COMMAND"));
    if (total === 0) return empty("Nothing is waiting", visit.caller().MayControl && ["Queue a job with ", run, "."]);
    if (blocked) {
      const why = "They are held, at a limit, waiting for other jobs or for their scores.";
      return empty(`None of ${counted(total, "job")} can start now`, why, h("a.button", { href: here({ from: 1 }) }, "List them"));
    }
    const back = h("a.button", { href: here({ tenant: "", user: "", from: "" }) }, "Go to the front");
    return empty(
      narrowed ? `This ${scope.user ? "user" : "tenant"} has no jobs here` : "The queue is not that long",
      `${counted(total, "job")} in all.`,
      back,
    );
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
    ownerColumn,
    tenantColumn,
    { name: "Score", kind: "graphic", cell: barsFor(jobs) },
    { name: "Waited", kind: "number", cell: (job) => duration(job.Waited) },
    { name: "Why it waits", kind: "prose", cell: reason },
    visit.caller().MayControl && {
      name: "Actions",
      kind: "actions",
      cell: (job) => jobControls(visit, job, [job.Cause === "held" ? "release" : "hold", "stop"]),
    },
  ]);
}

/** @param {QueueJob} job */
function reason({ Cause, Reason, Overdue }) {
  const text = withAddress(Reason);
  const state = Cause === "jobs-ahead" || Cause === "resources" ? Overdue && "overdue" : Cause;
  return h("span.clamp", { title: text, class: Cause === "jobs-ahead" && "faint" }, state ? marked(text, state) : text);
}

/**
 * Makes a badge of a state where the text begins or ends with it, and else puts one in front.
 * @param {string} text
 * @param {string} state
 */
function marked(text, state) {
  const words = state.replace("-", " ");
  if (text.startsWith(words)) return [badge(state, words), text.slice(words.length)];
  return text.endsWith(words) ? [text.slice(0, -words.length), badge(state, words)] : [badge(state, words), " ", text];
}
