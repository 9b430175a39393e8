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
 * Returns a round number that no share or due is above.
 * @param {Point[]} points
 */
function ceilingOf(points) {
  const highest = Math.max(0, ...points.flatMap((point) => [point.share, point.due]));
  return [0.0002, 0.001, 0.002, 0.004, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8].find((step) => step >= highest * 1.05) ?? 1;
}

/**
 * @param {object} chart
 * @param {Child} chart.title
 * @param {Child} chart.standing How it stands, in words.
 * @param {string[]} chart.times At least two.
 * @param {ShareSeries} chart.series
 * @param {Tenant | undefined} chart.now The tenant as it is now, if that is known.
 * @param {number | null} chart.cursor How far across the pointer is, from 0 to 1.
 * @param {(cursor: number | null) => void} chart.moved
 */
export function shareChart({ title, standing, times, series, now, cursor, moved }) {
  const [start, end] = [Date.parse(times[0] ?? ""), Date.parse(times.at(-1) ?? "")];
  const runs = runsOf(times, series);
  const ceiling = ceilingOf(runs.flat());
  /** @param {number} time */
  const x = (time) => (100 * (time - start)) / (end - start);
  /** @type {(run: Point[], part: (point: Point) => number) => string} */
  const trace = (run, part) =>
    run.map((point) => `${x(point.time).toFixed(2)},${(100 - (100 * part(point)) / ceiling).toFixed(2)}`).join("L");
  /** @param {"share" | "due"} name */
  const line = (name) => runs.map((run) => `M${trace(run, (point) => point[name])}`).join("");
  /** @param {(a: number, b: number) => number} side */
  const gap = (side) => runs.map((run) => `M${trace(run, (p) => side(p.share, p.due))}L${trace(run.toReversed(), (p) => p.due)}Z`).join("");

  const places = times.map((time) => x(Date.parse(time)) / 100);
  const last = places.length - 1;
  const at =
    cursor === null
      ? last
      : Math.max(
          0,
          places.findLastIndex((place) => place <= cursor),
        );
  const [share, due] = at === last && now ? [now.Share, now.Due] : [series.Share[at], series.Due[at]];
  const reading = typeof share === "number" && typeof due === "number" ? `${percent(share)}, due ${percent(due)}` : "not sampled then";
  const time = clock(times[at] ?? end);
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, PageDown: at - 20, PageUp: at + 20, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    moved(places[Math.max(0, Math.min(last, to))] ?? null);
  }
  /**
   * A finger that is lifted leaves the reading.
   * @param {PointerEvent} event
   */
  const onpointerleave = (event) => event.pointerType === "mouse" && moved(null);
  const slider = {
    tabindex: 0,
    role: "slider",
    "aria-valuemin": 0,
    "aria-valuemax": last,
    "aria-valuenow": at,
    "aria-valuetext": `${time}: ${reading}`,
  };
  const handlers = { onpointermove, onpointerdown: onpointermove, onpointerleave, onkeydown };
  /** @param {PointerEvent} event */
  function onpointermove(event) {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    moved((event.clientX - box.left) / box.width);
  }
  const plot = h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path.grid", { d: "M0,0H100M0,50H100M0,100H100" }),
    h("path.over", { d: gap(Math.max) }),
    h("path.under", { d: gap(Math.min) }),
    h("path.due", { d: line("due") }),
    h("path.share", { d: line("share") }),
    cursor !== null && h("path.cursor", { d: `M${100 * (places[at] ?? 1)},0V100` }),
  );
  return h(
    "figure.chart",
    { key: series.Name },
    h("figcaption", {}, title, h("span.faint", {}, reading)),
    h("div.standing.small", {}, standing),
    h("div.y", {}, h("span", {}, percent(ceiling)), h("span", {}, percent(ceiling / 2)), h("span", {}, "0%")),
    h("div.plot", { ...slider, ...handlers, "aria-label": `Share of ${series.Name} over time` }, plot),
    h("div.x", {}, h("span", {}, clock(start)), h("span", {}, time)),
  );
}
