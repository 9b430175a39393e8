// One job: where it stands, what it is, and what it has run.

import { get, jobPath, list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, cpu, memory, number } from "../lib/format.js";
import { jobLink, link } from "../lib/links.js";
import { allocationsCard } from "../parts/allocations.js";
import { jobControls } from "../parts/controls.js";
import { asOf, badge, card, facts, heading, notice } from "../parts/layout.js";
import { logViewer } from "../parts/log.js";
import { loadOverview } from "../parts/queue.js";
import { scoreCard, standingStats } from "../parts/standing.js";

/** @import { Listing } from "../lib/api.js" */

const allocationsPerPage = 10;

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function jobPage(visit) {
  const query = { namespace: visit.params.get("namespace") };
  const log = logViewer(visit);
  /** @type {<T>(action: string) => Promise<T>} */
  const about = (action) => get(jobPath(visit.name, action), query, visit.signal);
  /** @type {Explanation} */
  let explanation;
  /** @type {{index: number, job: Job, allocations: Listing<Allocation>} | undefined} */
  let details;

  /**
   * Reports whether explaining the job would have the server go through a long queue.
   * @param {Queue[]} queues
   */
  async function isDeep(queues) {
    const queue = explanation.Waiting && queues.find((q) => q.Name === explanation.Queue);
    if (!queue) return false;
    const { Long, Front } = await loadOverview(visit, queue, 100);
    return Long && !Front.some((job) => job.ID === explanation.ID && job.Namespace === explanation.Namespace);
  }

  /** Reads the job again if it has changed, and reports whether its status has. */
  async function loadDetails() {
    /** @type {JobResult} */
    const { Index: index, Outcome } = await about("result");
    if (index === details?.index) return false;
    // It may have been collected, and then its explanation is all there is.
    if (!explanation.Waiting || Outcome) explanation = await about("explain");
    const before = details?.job;
    if (explanation.FromHistory) {
      details = undefined;
      return false;
    }
    const page = { ...query, next_token: visit.params.get("from"), per_page: allocationsPerPage };
    /** @type {[Job, Listing<Allocation>]} */
    const [job, allocations] = await Promise.all([about(""), list(jobPath(visit.name, "allocations"), page, visit.signal)]);
    details = { index, job, allocations };
    return job.Status !== before?.Status || job.StatusDescription !== before.StatusDescription;
  }

  /** @param {Round} round */
  async function load({ asked, queues }) {
    if (asked) explanation = await about("explain");
    const moved = !explanation.FromHistory && (await loadDetails());
    const deep = await isDeep(queues);
    const waits = explanation.Waiting || explanation.Status === "pending";
    if (!asked && waits && (moved || !deep)) explanation = await about("explain");
    const [e, job, allocations] = [explanation, details?.job, details?.allocations];
    log.choose(allocations?.entries ?? []);
    const background = h("div.columns", {}, scoreCard(e), detailsCard(e, job));
    const work = () => job && allocations && !isParent(job) && [allocationsCard(visit, allocations, log.chosen()), log.view()];
    return () => [
      jobHeading(visit, e, job),
      e.FromHistory && notice("info", "This job has been collected, with its allocations and logs. Only its record is left."),
      deep && e.Waiting && asOf(e.Waiting.RankedAt, "In a queue this long, a job's standing is live only near the front.", visit),
      standingStats(e),
      e.Placement ? [work(), background] : [background, work()],
    ];
  }

  return { title: visit.name, tab: "", load };
}

/** @param {Job} job */
function isParent(job) {
  return !job.ParentID && Boolean(job.Periodic || job.ParameterizedJob);
}

/**
 * @param {Visit} visit
 * @param {Explanation} e
 * @param {Job | undefined} job
 */
function jobHeading(visit, e, job) {
  const held = job?.StatusDescription === "held";
  const state = e.Result?.Outcome || (job?.Stop ? "stopping" : held ? "held" : e.Status === "pending" ? "waiting" : e.Status);
  const active = job && !e.Result && !job.Stop;
  return heading(
    [h("span.whole", {}, e.ID), " ", badge(state)],
    `${e.Summary.charAt(0).toUpperCase()}${e.Summary.slice(1)}.`,
    active && jobControls(visit, e, [held ? "release" : (e.Waiting !== null || isParent(job)) && "hold", "stop"]),
  );
}

/**
 * @param {Explanation} e
 * @param {Job | undefined} job
 */
function detailsCard(e, job) {
  const queue = { queue: e.Queue };
  const tasks = job?.TaskGroups.flatMap((group) =>
    group.Tasks.map(({ Name, Driver, Resources }) => {
      const size = `${cpu(Resources?.CPU ?? 0)}, ${memory(Resources?.MemoryMB ?? 0)}`;
      return h("div", {}, `${number(group.Count)} × ${Name} `, h("span.faint", {}, `${Driver}, ${size}`));
    }),
  );
  const meta = Object.entries(job?.Meta ?? {}).map(([key, value]) => h("div", {}, h("span.faint", {}, `${key} = `), value));
  const rows = facts([
    ["Queue", h("a", { href: link("", queue) }, e.Queue)],
    ["Tenant", e.Tenant && h("a", { href: link("tenants", { ...queue, tenant: e.Tenant }) }, e.Tenant)],
    ["Namespace", e.Namespace],
    ["Parent", job?.ParentID && h("a", { href: jobLink({ ...e, ID: job.ParentID }) }, job.ParentID)],
    ["Children", job && isParent(job) && h("a", { href: link("search", { q: `${e.ID}/` }) }, "List them")],
    ["Submitted", job && clock(job.SubmitTime / 1e6)],
    ["Tasks", tasks],
    ["Meta", meta.length > 0 && meta],
  ]);
  return card("Details", null, h("div.padded.bounded", {}, rows));
}
