// A score as a bar: the base priority, then a segment for each weight. What counts against a job lies left of zero.

import { h } from "../lib/dom.js";
import { points } from "../lib/format.js";

const colours = 8;

/**
 * @param {string[]} weights The names of all the weights.
 * @param {string} name One of them, or empty for the base priority.
 */
function colourOf(weights, name) {
  return { background: name ? `var(--series-${weights.toSorted().indexOf(name) % colours})` : "var(--series-base)" };
}

/**
 * @param {string[]} weights
 * @param {string} name
 */
export function swatch(weights, name) {
  return h("span.swatch", { style: colourOf(weights, name) });
}

/** @param {Record<string, number>} weights */
export function legend(weights) {
  const names = Object.keys(weights).sort();
  const entries = names.map((name) =>
    h("span", {}, swatch(names, name), name, h("span.faint", {}, ` × ${weights[name]}`.replace("-", "−"))),
  );
  return h("div.legend", {}, h("span", {}, swatch(names, ""), "base priority"), entries);
}

/** @param {Score} score */
function termsOf(score) {
  const weights = Object.entries(score.Factors).sort(([a], [b]) => (a < b ? -1 : 1));
  return [
    { name: "", value: score.BasePriority, assumed: false },
    ...weights.map(([name, factor]) => ({ name, value: factor.Contribution, assumed: factor.Assumed })),
  ];
}

/**
 * Returns a function that draws any of some scores, all to one scale.
 * @param {Score[]} scores
 * @returns {(score: Score) => VNode}
 */
export function barsFor(scores) {
  /** @param {1 | -1} side */
  const reach = (side) => Math.max(0, ...scores.map((score) => termsOf(score).reduce((sum, t) => sum + Math.max(0, side * t.value), 0)));
  const below = reach(-1);
  const width = below + reach(1) || 1;
  const digits = Math.max(0, ...scores.map((score) => points(score.AdjustedPriority).length));
  /** @param {number} value */
  const share = (value) => `${(100 * value) / width}%`;

  return (score) => {
    const weights = Object.keys(score.Factors);
    const edges = { left: below, right: below };
    const terms = termsOf(score).map((term) => ({
      ...term,
      text: `${term.name || "base priority"} ${points(term.value)}${term.assumed ? " (assumed: its plugin has not answered)" : ""}`,
    }));
    const segments = terms.map(({ name, value, text }) => {
      const from = value < 0 ? edges.left + value : edges.right;
      edges[value < 0 ? "left" : "right"] += value;
      const style = { ...colourOf(weights, name), left: share(from), width: share(Math.abs(value)) };
      return h("span.segment", { key: name, title: text, class: value < 0 && "negative", style });
    });
    const zero = below > 0 && h("span.zero", { style: { left: share(below) } });
    const total = points(score.AdjustedPriority) + (terms.some((term) => term.assumed) ? "?" : "");
    const label = terms.map((term) => term.text).join(", ");
    return h(
      "div.score",
      { title: label },
      h("b", { style: { "min-width": `${digits + 0.5}ch` } }, total),
      h("div.bar", { role: "img", "aria-label": label }, segments, zero),
      h(
        "div.terms",
        { "aria-hidden": "true" },
        terms.map(({ name, value }) => h("span", {}, swatch(weights, name), `${name || "base"} ${points(value)}`)),
      ),
    );
  };
}
