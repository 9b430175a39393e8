// Sliders for the weights, the order that they would bring, and the config that would bring it.

import { get, Refusal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { paced } from "../lib/paced.js";
import { configCard } from "../parts/config.js";
import { asOf, badge, card, empty, heading, notice } from "../parts/layout.js";
import { barsFor } from "../parts/score.js";
import { weightSliders } from "../parts/sliders.js";
import { jobCell, jobKey, pageSize, table, tenantColumn } from "../parts/table.js";

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function weightsPage(visit) {
  const sliders = weightSliders(visit);
  /** @type {Queue} */
  let queue;
  let basis = "";

  /** The version counts, since the config of an older one would undo another admin's change. */
  function currentBasis() {
    return JSON.stringify([queue.Version, sliders.query(queue)]);
  }

  /** @returns {Promise<Preview>} */
  function fetchPreview() {
    return get("/v1/queue/preview", { node_pool: queue.Name, per_page: pageSize, ...sliders.query(queue) }, visit.signal);
  }

  const previews = paced(async () => {
    const asked = currentBasis();
    const outcome = await fetchPreview().catch((error) => {
      if (!(error instanceof Refusal) || error.status !== 400) throw error;
      return error;
    });
    basis = asked;
    return outcome;
  });

  /** @param {Round} round */
  async function load(round) {
    queue = round.queue();
    const title = heading("Weights", "See what other weights would do to the order. Nothing here changes the queue.");
    if (Object.keys(queue.Weights).length === 0) {
      return () => [
        title,
        empty("This queue has no weights", "It goes by priority, then first come, first served. Add a weight block to its config."),
      ];
    }
    const behind = () => basis !== currentBasis();
    const preview = await previews.get(queue.Queued, round.asked || behind());
    return () => {
      const stale = { class: behind() && "stale" };
      const config = !(preview instanceof Refusal) && h("div", stale, configCard(queue.Name, preview, fetchPreview));
      const order =
        preview instanceof Refusal ? notice("bad", preview.message) : orderCard(preview, asOf(preview.RankedAt, previews.rest, visit));
      return [title, h("div.workbench", {}, sliders.view(queue), h("div.result", stale, order), config)];
    };
  }

  return { title: "Weights", tab: "weights", load };
}

/**
 * @param {Preview} preview
 * @param {Child} age
 */
function orderCard({ Front, Further, Moved, Compared, Ranked }, age) {
  if (Front.length === 0) return card("The order would be", null, empty("Nothing is waiting", "A preview needs jobs to rank."));
  const jobs = [...Front, ...Further];
  /** @param {PreviewedJob} job */
  const marks = (job) => [job.Overdue && "overdue", job.Cause].map((state) => state && [" ", badge(state)]);
  const rows = table(jobs, jobKey, [
    { name: "#", kind: "rank", cell: (job) => number(job.Position) },
    { name: "Job", kind: "main", cell: (job) => [jobCell(job), marks(job)] },
    { name: "Move", kind: "number", cell: move },
    tenantColumn,
    { name: "Score", kind: "graphic", cell: barsFor(jobs) },
  ]);
  const among = Compared < Ranked ? `the first ${number(Compared)}` : number(Ranked);
  const unmoved = Compared < Ranked ? `No change in ${among}` : "No change";
  const notes = [
    `The server ranked ${Ranked > 1 ? "all " : ""}${counted(Ranked, "waiting job")}, at their present ages and shares.`,
    Ranked > Front.length &&
      `These are the first ${Front.length}${Further.length > 0 ? `, then the next ${Further.length} that move` : ""}.`,
    jobs.some((job) => job.Overdue) && "Overdue jobs take every other turn, oldest first, whatever the weights.",
  ];
  return card(
    "The order would be",
    h("span.faint", {}, Moved === 0 ? unmoved : `${number(Moved)} of ${among} move`),
    age,
    rows,
    h("footer.faint", {}, notes.filter(Boolean).join(" ")),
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
