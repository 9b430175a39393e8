// Sliders for the weights, the order that they would bring, and the config that would bring it.

import { get, Refusal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { configCard } from "../parts/config.js";
import { asOf, badge, card, empty, heading, notice } from "../parts/layout.js";
import { loadOverview } from "../parts/queue.js";
import { barsFor } from "../parts/score.js";
import { weightSliders } from "../parts/sliders.js";
import { jobCell, jobKey, pageSize, table, tenantColumn } from "../parts/table.js";

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function weightsPage(visit) {
  const sliders = weightSliders(visit);
  /** @type {{basis: string, preview: Preview | null, problem: string}} */
  let last = { basis: "", preview: null, problem: "" };

  /**
   * The version counts, since the config of an older one would undo another admin's change.
   * @param {Queue} queue
   */
  function basisOf(queue) {
    return JSON.stringify([queue.Version, sliders.query(queue)]);
  }

  /** @param {Queue} queue */
  async function loadPreview(queue) {
    const [query, basis] = [sliders.query(queue), basisOf(queue)];
    try {
      /** @type {Preview} */
      const preview = await get("/v1/queue/preview", { node_pool: queue.Name, per_page: pageSize, ...query }, visit.signal);
      last = { basis, preview, problem: "" };
    } catch (error) {
      if (!(error instanceof Refusal) || error.status !== 400) throw error;
      last = { basis, preview: null, problem: error.message };
    }
  }

  /** @param {Round} round */
  async function load(round) {
    const queue = round.queue();
    const title = heading("Weights", "See what other weights would do to the order. Nothing here changes the queue.");
    if (Object.keys(queue.Weights).length === 0) {
      return () => [
        title,
        empty("This queue has no weights", "It goes by priority, then first come, first served. Add a weight block to its config."),
      ];
    }
    const overview = await loadOverview(visit, queue, pageSize);
    const behind = () => last.basis !== basisOf(queue);
    if (round.asked || behind() || (!overview.Long && !last.problem)) await loadPreview(queue);
    const { preview, problem } = last;
    return () => {
      const stale = { class: behind() && "stale" };
      const config = preview && h("div", stale, configCard(queue.Name, preview, behind()));
      const order = preview ? orderCard(visit, preview, overview) : notice("bad", problem);
      return [title, h("div.workbench", {}, sliders.view(queue), h("div.result", stale, order), config)];
    };
  }

  return { title: "Weights", tab: "weights", load };
}

/**
 * @param {Visit} visit
 * @param {Preview} preview
 * @param {Overview} overview
 */
function orderCard(visit, { Front: jobs, Ranked, RankedAt }, overview) {
  if (jobs.length === 0) return card("The order would be", null, empty("Nothing is waiting", "A preview needs jobs to rank."));
  const moved = jobs.filter((job) => job.From !== job.Position).length;
  const rows = table(jobs, jobKey, [
    { name: "#", kind: "rank", cell: (job) => number(job.Position) },
    { name: "Job", kind: "main", cell: (job) => [jobCell(job), job.Cause && [" ", badge(job.Cause)]] },
    { name: "Move", kind: "number", cell: move },
    tenantColumn,
    { name: "Score", kind: "graphic", cell: barsFor(jobs) },
  ]);
  const scope = `The server ranked ${Ranked > 1 ? "all " : ""}${counted(Ranked, "waiting job")}`;
  return card(
    "The order would be",
    h("span.faint", {}, moved === 0 ? "No change" : `${moved} of these ${jobs.length} move`),
    overview.Long && asOf(RankedAt, "In a queue this long, the preview is made only when you change a weight.", visit),
    rows,
    h("footer.faint", {}, `${scope}, at their present ages and shares.`, Ranked > jobs.length && ` These are the first ${jobs.length}.`),
  );
}

/** @param {PreviewedJob} job */
function move({ From, Position }) {
  if (From === Position) return h("span.faint", {}, "–");
  const title = `Now at position ${number(From)}`;
  return From > Position
    ? h("span.up", { title }, `▲ ${number(From - Position)}`)
    : h("span.down", { title }, `▼ ${number(Position - From)}`);
}
