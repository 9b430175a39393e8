// Why a job stands where it does, or how it came to start.

import { h } from "../lib/dom.js";
import { between, clock, counted, duration, number, percent, points } from "../lib/format.js";
import { card, stat } from "./layout.js";
import { barsFor, swatch } from "./score.js";
import { table } from "./table.js";
import { indented } from "./tenancy.js";

const routes = {
  head: "it had the highest score",
  overdue: "it had waited longest, and too long",
  backfill: "it was not expected to delay the job at the head",
  guarantee: "it was within its tenant's guarantee",
  expedited: "an admin had put it first",
};

/** @param {Explanation} explanation */
export function standingStats({ Waiting: waiting, Placement: placement, Preempted: preempted }) {
  const evictions = preempted && stat("Preempted", counted(preempted.Count, "task"), `the last was ${preempted.Last.Reason}`);
  if (waiting) {
    const stats = [
      stat("Position", number(waiting.Position), `of ${number(waiting.Total)} waiting`),
      stat("Waited", duration(waiting.Waited), "not counting time held"),
      estimate(waiting),
      evictions,
    ];
    return h("div.stats", {}, stats);
  }
  if (!placement) return null;
  const stats = [
    stat("Started", clock(placement.Time), "its first allocation"),
    stat("Waited", duration(placement.Waited), "not counting time held"),
    stat("Chosen as", placement.Route, routes[placement.Route]),
    evictions,
  ];
  return h("div.stats", {}, stats);
}

/** @param {Waiting} waiting */
function estimate({ EstimatedStart: latest, LikelyStart: likely, RankedAt, Assumes, LikelyAssumes, NoEstimate }) {
  /** @type {(label: string, start: string, assumes: string) => ReturnType<typeof stat>} */
  const startsAt = (label, start, assumes) => {
    const wait = between(RankedAt, start);
    return stat(label, wait < 1e9 ? "Now" : `In ${duration(wait)}`, `${clock(start)}, ${assumes}`);
  };
  return [
    likely && likely !== latest && startsAt("Likely start", likely, LikelyAssumes),
    latest ? startsAt("Estimated start", latest, Assumes) : !likely && stat("Estimated start", "Unknown", NoEstimate),
  ];
}

/** @param {Explanation} explanation */
export function scoreCard(explanation) {
  const score = explanation.Waiting ?? explanation.Placement;
  if (!score) return null;
  const weights = Object.keys(score.Factors).sort();
  const rows = ["", ...weights].map((name) => ({ name, factor: score.Factors[name] }));
  const terms = table(rows, (row) => row.name, [
    { name: "Part", kind: "main", cell: ({ name, factor }) => [swatch(weights, name), name || "base priority", factor && remark(factor)] },
    { name: "Weight", kind: "number", cell: ({ factor }) => factor && String(factor.Weight).replace("-", "−") },
    { name: "Factor", kind: "number", cell: ({ factor }) => factor && signed(factor.Factor) },
    { name: "Points", kind: "number", cell: ({ factor }) => h("b", {}, points(factor?.Contribution ?? score.BasePriority)) },
  ]);
  const levels = Object.entries(explanation.Waiting?.Levels ?? {}).map(([weight, steps]) => levelTable(weight, steps));
  return card(
    explanation.Waiting ? "Score" : "Score at its start",
    null,
    h("div.padded.large", {}, barsFor([score])(score)),
    terms,
    levels,
  );
}

/** @param {number} factor */
function signed(factor) {
  return factor.toFixed(3).replace("-", "−");
}

/**
 * @param {string} weight
 * @param {Level[]} levels
 */
function levelTable(weight, levels) {
  /** @param {Level} level */
  const name = ({ Kind, Name }) => ({ tenant: Name, own: "its own jobs", owner: `owner ${Name}` })[Kind];
  return table(levels, (level) => `${level.Kind} ${level.Name}`, [
    { name: `${weight} by level`, kind: "main", cell: (level) => indented(levels.indexOf(level), h("span.name", {}, name(level))) },
    { name: "Share", kind: "number", cell: (level) => percent(level.Share) },
    { name: "Counted", kind: "number", cell: (level) => percent(level.Excess) },
    { name: "Factor so far", kind: "number", cell: (level) => signed(level.Factor) },
  ]);
}

/** @param {Factor} factor */
function remark({ Assumed, Reason }) {
  const text = Assumed ? "Its plugin has not answered, so the least favourable factor stands in." : Reason;
  return text && h("div.faint.small", {}, text);
}
