// The jobs, finished runs and tenants that match some text.

import { list, serverNow } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, number, percent } from "../lib/format.js";
import { chosenQueue, here, link } from "../lib/links.js";
import { paced } from "../lib/paced.js";
import { asOf, badge, card, choices, empty, heading, jobState } from "../parts/layout.js";
import { narrowing } from "../parts/queue.js";
import { jobCell, jobKey, ownerColumn, pager, pageSize, recordCell, table } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * Returns a filter for a field that holds some text, in any letter case.
 * @param {string} field
 * @param {string} text
 * @param {boolean} atStart
 */
function containing(field, text, atStart = false) {
  // Every sign is spelt as its number, so that neither the filter nor the pattern takes it for syntax.
  const pattern = text.replace(/[^\p{L}\p{N}]/gu, (sign) => `\\x{${sign.codePointAt(0)?.toString(16)}}`);
  return `${field} matches \`${atStart ? "^" : "(?i)"}${pattern}\``;
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function searchPage(visit) {
  const { params, signal } = visit;
  const [text, atStart] = [params.get("q") ?? "", params.get("match") === "start"];
  /** @type {Queue | undefined} */
  let queue;
  let recorded = 0;

  const search = paced(async () => {
    const [filter, page] = [containing("ID", text, atStart), { user: params.get("user"), per_page: pageSize }];
    /** @type {[Listing<JobStub>, Listing<JobRecord>, Listing<Tenant> | undefined]} */
    const [jobs, records, tenants] = await Promise.all([
      list("/v1/jobs", { ...page, ...(atStart ? { prefix: text } : { filter }), namespace: "*", next_token: params.get("from") }, signal),
      list("/v1/queue/history", { ...page, filter, reverse: "true", next_token: params.get("before") }, signal),
      queue &&
        /** @type {Promise<Listing<Tenant>>} */ (
          list("/v1/queue/tenants", { node_pool: queue.Name, filter: containing("Name", text), per_page: 10 }, signal)
        ),
    ]);
    recorded = records.total;
    return { jobs, records, tenants, at: serverNow() };
  });

  /** @param {Round} round */
  async function load({ queues, asked }) {
    if (!text) return () => empty("What are you looking for?", "Type part of a job's ID or of a tenant's name in the box above.");
    queue = chosenQueue(queues);
    const waiting = queues.reduce((sum, q) => sum + q.Queued + q.Running, 0);
    const { jobs, records, tenants, at } = await search.get(waiting + recorded, asked);
    // A finished job that is listed needs no second row for its latest run.
    const listed = new Set(jobs.entries.filter((job) => job.Status === "dead").map(jobKey));
    const runs = records.entries.filter((record) => !listed.delete(jobKey(record)));
    const modes = choices("Match", [
      { name: "Anywhere in the ID", href: here({ match: "", from: "", before: "" }), current: !atStart },
      { name: "Its exact start", href: here({ match: "start", from: "", before: "" }), current: atStart },
    ]);
    const older = pager(visit, records.next, null, "before");
    const none =
      runs.length > 0
        ? empty("No job that is kept matches", "The history has those below.")
        : empty("No job matches", "Nor does any in the history.");
    return () => [
      heading(["Search for ", h("span.faint.whole", {}, text)], "Jobs of every queue and of the history, and tenants of this queue."),
      asOf(at, search.rest, visit),
      tenants?.entries[0] && card("Tenants", tenants.next && h("span.faint", {}, "The first 10"), tenantTable(tenants.entries)),
      card(
        "Jobs",
        h("div.row", {}, narrowing(visit, "user"), modes),
        jobs.entries.length > 0 ? jobTable(jobs.entries) : none,
        pager(visit, jobs.next),
      ),
      (runs.length > 0 || older) && card("History", h("span.faint", {}, "Earlier runs, and collected jobs"), recordTable(runs), older),
    ];
  }
  return { title: "Search", tab: "search", load };
}

/** @param {JobStub[]} jobs */
function jobTable(jobs) {
  return table(jobs, jobKey, [
    { name: "Job", kind: "main", cell: (job) => jobCell(job) },
    { name: "State", kind: "bare", cell: (job) => badge(jobState(job)) },
    ownerColumn,
    { name: "Queue", cell: (job) => job.NodePool },
    { name: "Priority", kind: "number", cell: (job) => number(job.Priority) },
    { name: "Submitted", kind: "number", cell: (job) => clock(job.SubmitTime / 1e6) },
  ]);
}

/** @param {JobRecord[]} records */
function recordTable(records) {
  return table(records, (record) => String(record.Number), [
    { name: "Job", kind: "main", cell: recordCell },
    { name: "Outcome", kind: "bare", cell: (record) => badge(record.Outcome) },
    ownerColumn,
    { name: "Queue", cell: (record) => record.Queue },
    { name: "Ended", kind: "number", cell: (record) => clock(record.FinishTime) },
  ]);
}

/** @param {Tenant[]} tenants */
function tenantTable(tenants) {
  return table(tenants, (t) => t.Name, [
    { name: "Tenant", kind: "main", cell: (t) => h("a.name", { href: link("tenants", { tenant: t.Name }) }, t.Name) },
    { name: "Share", kind: "number", cell: (t) => percent(t.Share) },
    { name: "Waiting", kind: "number", cell: (t) => number(t.Queued) },
    { name: "Running", kind: "number", cell: (t) => number(t.Running) },
  ]);
}
