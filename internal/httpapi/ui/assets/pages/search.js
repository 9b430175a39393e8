// The jobs and tenants that match some text. It is asked once, not polled.

import { list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, number, percent } from "../lib/format.js";
import { here, link } from "../lib/links.js";
import { badge, card, choices, empty, heading } from "../parts/layout.js";
import { jobCell, jobKey, pager, pageSize, table } from "../parts/table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * Returns a filter for a field that holds some text, in any letter case.
 * @param {string} field
 * @param {string} text
 */
function containing(field, text) {
  // Every sign is spelt as its number, so that neither the filter nor the pattern takes it for syntax.
  const pattern = text.replace(/[^\p{L}\p{N}]/gu, (sign) => `\\x{${sign.codePointAt(0)?.toString(16)}}`);
  return `${field} matches \`(?i)${pattern}\``;
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function searchPage(visit) {
  const text = visit.params.get("q") ?? "";
  const anywhere = visit.params.get("match") === "anywhere";
  /** @type {View} */
  let view = () => empty("What are you looking for?", "Type the start of a job's ID, or part of a tenant's name, in the box above.");

  /** @param {Round} round */
  async function load(round) {
    if (!text || !round.asked) return view;
    const match = anywhere ? { filter: containing("ID", text) } : { prefix: text };
    /** @type {[Listing<JobStub>, Listing<Tenant>]} */
    const [jobs, tenants] = await Promise.all([
      list("/v1/jobs", { ...match, namespace: "*", next_token: visit.params.get("from"), per_page: pageSize }, visit.signal),
      list("/v1/queue/tenants", { node_pool: round.queue().Name, filter: containing("Name", text), per_page: 10 }, visit.signal),
    ]);
    const modes = choices("Match", [
      { name: "Start of the ID", href: here({ match: "", from: "" }), current: !anywhere },
      { name: "Anywhere in it", href: here({ match: "anywhere", from: "" }), current: anywhere },
    ]);
    const advice = anywhere
      ? "Jobs that have been collected are under Finished."
      : '"Anywhere in it" looks at every job, which takes longer.';
    const subtitle = `Jobs of every queue, and tenants of this one, as of ${clock(Date.now())}.`;
    view = () => [
      heading(["Search for ", h("span.faint.whole", {}, text)], subtitle),
      tenants.entries.length > 0 && card("Tenants", tenants.next && h("span.faint", {}, "The first 10"), tenantTable(tenants.entries)),
      card("Jobs", modes, jobs.entries.length > 0 ? jobTable(jobs.entries) : empty("No job matches", advice), pager(visit, jobs.next)),
    ];
    return view;
  }
  return { title: "Search", tab: "search", load };
}

/** @param {JobStub[]} jobs */
function jobTable(jobs) {
  return table(jobs, jobKey, [
    { name: "Job", kind: "main", cell: (job) => jobCell(job) },
    { name: "State", kind: "bare", cell: (job) => badge(job.StatusDescription || job.Status.replace("pending", "waiting")) },
    { name: "Queue", cell: (job) => job.NodePool },
    { name: "Priority", kind: "number", cell: (job) => number(job.Priority) },
    { name: "Submitted", kind: "number", cell: (job) => clock(job.SubmitTime / 1e6) },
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
