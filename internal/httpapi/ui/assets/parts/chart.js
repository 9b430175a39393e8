// A tenant's share against its due, over time. The gap between them is shaded by which is larger.

import { h } from "../lib/dom.js";
import { clock, percent } from "../lib/format.js";

/** @typedef {{time: number, share: number, due: number}} Point */

/**
 * Splits a series wherever it was not sampled.
 * @param {string[]} times
 * @param {ShareSeries} series
 */
function runsOf(times, series) {
  /** @type {Point[][]} */
  const runs = [[]];
  for (const [i, time] of times.entries()) {
    const [share, due] = [series.Share[i], series.Due[i]];
    if (typeof share === "number" && typeof due === "number") runs.at(-1)?.push({ time: Date.parse(time), share, due });
    else runs.push([]);
  }
  return runs.filter((run) => run.length > 0);
}

/**
 * Returns a round number that no share or due is above, so that charts side by side have one scale.
 * @param {ShareHistory} history
 */
export function ceilingOf(history) {
  const highest = Math.max(0, ...history.Tenants.flatMap((series) => [...series.Share, ...series.Due].map((part) => part ?? 0)));
  return [0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8].find((step) => step >= highest * 1.05) ?? 1;
}

/**
 * @param {object} chart
 * @param {Child} chart.title
 * @param {string[]} chart.times At least two.
 * @param {ShareSeries} chart.series
 * @param {number} chart.ceiling
 * @param {number | null} chart.cursor How far across the pointer is, from 0 to 1.
 * @param {(cursor: number | null) => void} chart.moved
 */
export function shareChart({ title, times, series, ceiling, cursor, moved }) {
  const [start, end] = [Date.parse(times[0] ?? ""), Date.parse(times.at(-1) ?? "")];
  const runs = runsOf(times, series);
  /** @param {number} time */
  const x = (time) => (100 * (time - start)) / (end - start);
  /** @type {(run: Point[], part: (point: Point) => number) => string} */
  const trace = (run, part) =>
    run.map((point) => `${x(point.time).toFixed(2)},${(100 - (100 * part(point)) / ceiling).toFixed(2)}`).join("L");
  /** @param {"share" | "due"} name */
  const line = (name) => runs.map((run) => `M${trace(run, (point) => point[name])}`).join("");
  /** @param {(a: number, b: number) => number} side */
  const gap = (side) => runs.map((run) => `M${trace(run, (p) => side(p.share, p.due))}L${trace(run.toReversed(), (p) => p.due)}Z`).join("");

  const points = runs.flat();
  const shown = points.findLast((point) => x(point.time) <= 100 * (cursor ?? 1)) ?? points[0];
  const reading = shown ? `${percent(shown.share)}, due ${percent(shown.due)}` : "not among the largest";
  /** @param {PointerEvent} event */
  function onpointermove(event) {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    moved((event.clientX - box.left) / box.width);
  }
  const plot = h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Share of ${series.Name} over time: ${reading}` },
    h("path.grid", { d: "M0,0H100M0,50H100M0,100H100" }),
    h("path.over", { d: gap(Math.max) }),
    h("path.under", { d: gap(Math.min) }),
    h("path.due", { d: line("due") }),
    h("path.share", { d: line("share") }),
    cursor !== null && shown && h("path.cursor", { d: `M${x(shown.time)},0V100` }),
  );
  return h(
    "figure.chart",
    { key: series.Name },
    h("figcaption", {}, title, h("span.faint", {}, reading)),
    h("div.y", {}, h("span", {}, percent(ceiling)), h("span", {}, percent(ceiling / 2)), h("span", {}, "0%")),
    h("div.plot", { onpointermove, onpointerleave: () => moved(null) }, plot),
    h("div.x", {}, h("span", {}, clock(start)), h("span", {}, clock(cursor !== null && shown ? shown.time : end))),
  );
}
