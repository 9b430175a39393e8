// One run of a job: where it stands, what it is, and what it has run.

import { answer, get, jobPath } from "../lib/api.js";
import { withAddress } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { clock, sentence } from "../lib/format.js";
import { here } from "../lib/links.js";
import { paced } from "../lib/paced.js";
import { allocationsCard, failureCard } from "../parts/allocations.js";
import { arrayCard } from "../parts/array.js";
import { jobControls } from "../parts/controls.js";
import { detailsCard, isParent } from "../parts/details.js";
import { asOf, badge, heading, jobState, notice } from "../parts/layout.js";
import { logViewer } from "../parts/log.js";
import { pipelineCard } from "../parts/pipeline.js";
import { loadOverview } from "../parts/queue.js";
import { scoreCard, standingStats } from "../parts/standing.js";

const allocationsPerPage = 10;

/** A job that is gone is looked for in the history, which counts as this many rows. */
const historyRows = 70_000;

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function jobPage(visit) {
  const { name, params, signal } = visit;
  const query = { namespace: params.get("namespace") };
  const log = logViewer(visit);
  const standing = paced(() => /** @type {Promise<Explanation>} */ (get(jobPath(name, "explain"), query, signal)));
  const result = paced(() => /** @type {Promise<JobResult>} */ (get(jobPath(name, "result"), query, signal)));
  const work = paced(loadWork);
  /** @type {Explanation | undefined} */
  let explanation;
  /** @type {{index: number, job: Job | undefined, outcomes: Outcomes | undefined} | undefined} */
  let spec;
  /** @type {Awaited<ReturnType<typeof loadWork>> | undefined} */
  let loaded;

  async function loadWork() {
    const index = spec?.index;
    const page = { record: params.get("record"), allocation: log.chosen(), next_token: params.get("from"), per_page: allocationsPerPage };
    const { body, next } = await answer(`/v1/run/${encodeURIComponent(name)}`, { ...query, ...page }, signal);
    return { run: /** @type {Run} */ (body), next, index };
  }

  /**
   * Returns how many waiting jobs the server must look at to explain this one.
   * @param {Queue[]} queues
   */
  async function depth(queues) {
    const e = explanation;
    const queue = e?.Waiting && queues.find((q) => q.Name === e.Queue);
    if (!e || !queue) return 0;
    const { Long, Front, Waiting } = await loadOverview(visit, queue, 100);
    return Long && !Front.some((job) => job.ID === e.ID && job.Namespace === e.Namespace) ? Waiting : 0;
  }

  /**
   * Reads the job again if it has changed, and reports whether its state has.
   * @param {number} index
   */
  async function loadSpec(index) {
    if (index === spec?.index) return false;
    // One that is not waiting is cheap to explain, and may have been collected.
    if (!explanation?.Waiting) explanation = await standing.get(0, true);
    const before = spec?.job;
    /** @type {Job | undefined} */
    const job = explanation.FromHistory ? undefined : await get(jobPath(name), query, signal);
    /** @type {Outcomes | undefined} */
    const outcomes = job && (await get(jobPath(name, "outcomes"), query, signal));
    spec = { index, job, outcomes };
    return Boolean(before) && (job?.Status !== before?.Status || job?.StatusDescription !== before?.StatusDescription);
  }

  /** @param {Round} round */
  async function load({ asked, queues }) {
    const used = await result.get(explanation?.FromHistory ? historyRows : 0, asked);
    if (used.Outcome && explanation?.Waiting) explanation = undefined;
    const fresh = !explanation;
    const moved = await loadSpec(used.Index);
    const waits = explanation?.Waiting || explanation?.Status === "pending";
    if (!explanation || (waits && !fresh)) explanation = await standing.get(await depth(queues), asked || moved);
    // A task can start without a change to its job.
    const changing = !loaded || loaded.index !== spec?.index || used.Status === "running";
    if (!loaded || asked || changing) loaded = await work.get((loaded?.run.Total ?? 0) / 4, asked || moved);
    const page = loaded;
    const { run } = page;
    log.choose(run);

    const e = run.Latest || !run.Record ? explanation : explanationOf(run.Record, explanation.Private);
    const job = run.Latest ? spec?.job : undefined;
    const outcomes = job && spec?.outcomes;
    // The picker and the tabs go by the address.
    if (e.Queue !== (new URLSearchParams(location.search).get("queue") ?? "default") && queues.some((q) => q.Name === e.Queue)) {
      signal.throwIfAborted();
      history.replaceState(null, "", here({ queue: e.Queue }));
    }
    const background = h("div.columns", {}, detailsCard(e, run, job, used), scoreCard(e));
    const runs = !e.FromHistory && !(job && isParent(job));
    const failure = !params.get("from") && failureCard(run.Allocations[0]);
    return () => {
      const allocations = runs && allocationsCard(visit, page, log.chosen());
      const output = log.view(e, run.Latest);
      return [
        jobHeading(visit, e, job, Boolean(outcomes?.Retryable)),
        remark(visit, e, run),
        e.Waiting && asOf(e.Waiting.RankedAt, standing.rest, visit),
        outcomes && [pipelineCard(outcomes), arrayCard(outcomes)],
        failure ? [failure, output, allocations, standingStats(e)] : [standingStats(e), e.Placement && [allocations, output]],
        background,
        !failure && !e.Placement && [allocations, output],
      ];
    };
  }

  return { title: name, tab: "", load };
}

/**
 * Explains a run that another has followed.
 * @param {JobRecord} record
 * @param {boolean} isPrivate
 * @returns {Explanation}
 */
function explanationOf(record, isPrivate) {
  const Summary = `this run ended at ${clock(record.FinishTime)}${record.Message && `: ${record.Message}`}`;
  const ended = { Status: "dead", Requests: null, Holding: null, Waiting: null, Expectation: null };
  return { ...record, ...ended, Summary, Result: record, FromHistory: false, Private: isPrivate };
}

/**
 * @param {Visit} visit
 * @param {Explanation} e
 * @param {Run} run
 */
function remark(visit, e, run) {
  if (!run.Latest) {
    const latest = here({ record: "", allocation: "", task: "", log: "", from: "" });
    return notice(
      "warn",
      "This is an earlier run. The job has been submitted again since.",
      h("a.button", { href: latest }, "Show the latest"),
    );
  }
  if (e.FromHistory) return notice("info", "This job has been collected, with its allocations and logs. Only its record is left.");
  return (
    e.Private &&
    notice("info", `This job belongs to ${e.Owner}, and you are ${visit.caller().User}. Only its owner and admins can change it.`)
  );
}

/**
 * @param {Visit} visit
 * @param {Explanation} e
 * @param {Job | undefined} job
 * @param {boolean} retryable
 */
function jobHeading(visit, e, job, retryable) {
  const [held, parent] = [job?.StatusDescription === "held", Boolean(job && isParent(job))];
  const active = job && !e.Result && !job.Stop;
  return heading(
    [h("span.whole", {}, e.ID), " ", badge(e.Result?.Outcome || (job ? jobState(job) : e.Status))],
    sentence(e.Waiting ? withAddress(e.Summary) : e.Summary),
    retryable && jobControls(visit, e, ["retry"]),
    active && jobControls(visit, e, [held ? "release" : (e.Waiting !== null || parent) && "hold", "stop"]),
  );
}
