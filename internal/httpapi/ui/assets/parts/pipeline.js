// A pipeline's stages as a graph, from left to right.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { badge, card } from "./layout.js";

/** A stage's size, and the distance from its corner to the next one's, in pixels. */
const [width, height, across, down] = [168, 64, 224, 88];

/** @param {GroupOutcomes} stage */
function dependencies({ After = [], AfterAny = [], AfterFailure = [] }) {
  return [
    ...After.map((name) => ({ name, kind: "success" })),
    ...AfterAny.map((name) => ({ name, kind: "any" })),
    ...AfterFailure.map((name) => ({ name, kind: "failure" })),
  ];
}

/** @type {Record<string, string>} */
const kinds = { success: "after a success", any: "after any end", failure: "after a failure" };

/**
 * Puts each stage in the column after the last of those that it follows.
 * @param {GroupOutcomes[]} stages
 */
function layOut(stages) {
  const byName = new Map(stages.map((stage) => [stage.Name, stage]));
  /** @type {Map<string, {x: number, y: number}>} */
  const corners = new Map();
  /** @type {Map<number, number>} How far down each column is taken. */
  const filled = new Map();
  /**
   * @param {string} name
   * @returns {{x: number, y: number}}
   */
  function cornerOf(name) {
    const [stage, known] = [byName.get(name), corners.get(name)];
    if (known || !stage) return known ?? { x: 0, y: 0 };
    const x = Math.max(0, ...dependencies(stage).map((other) => cornerOf(other.name).x + across));
    const corner = { x, y: filled.get(x) ?? 0 };
    filled.set(x, corner.y + down);
    corners.set(name, corner);
    return corner;
  }
  for (const stage of stages) cornerOf(stage.Name);
  return { cornerOf, right: Math.max(...filled.keys()) + width, bottom: Math.max(...filled.values()) };
}

/**
 * One that passes over a column runs between its rows, or it would seem to lead to the stage in its way.
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 */
function edge(from, to) {
  const [gap, lane] = [across - width, from.y + (height + down) / 2];
  /** @type {(x: number, y0: number, y1: number) => string} */
  const bend = (x, y0, y1) => `C${x + gap / 2},${y0} ${x + gap / 2},${y1} ${x + gap},${y1}`;
  const [x0, y0, y1] = [from.x + width, from.y + height / 2, to.y + height / 2];
  if (to.x - from.x === across) return `M${x0},${y0} ${bend(x0, y0, y1)}`;
  return `M${x0},${y0} ${bend(x0, y0, lane)} H${to.x - gap} ${bend(to.x - gap, lane, y1)}`;
}

/** @param {Outcomes} outcomes */
export function pipelineCard({ Groups: stages }) {
  const used = new Set(stages.flatMap(dependencies).map((other) => other.kind));
  if (used.size === 0) return null;
  const { cornerOf, right, bottom } = layOut(stages);
  const edges = stages.flatMap((stage) =>
    dependencies(stage).map(({ name, kind }) => h("path.edge", { class: kind, d: edge(cornerOf(name), cornerOf(stage.Name)) })),
  );
  const boxes = stages.map((stage) => {
    const { x, y } = cornerOf(stage.Name);
    const title = [stage.Name, ...dependencies(stage).map(({ name, kind }) => `${kinds[kind]} of ${name}`)].join(", ");
    const count = stage.Count > 1 && h("span.faint.small", {}, `${number(stage.Succeeded)}/${number(stage.Count)}`);
    return h(
      "li.stage",
      { key: stage.Name, title, style: { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` } },
      h("b", {}, stage.Name),
      h("div", {}, badge(stage.State, stage.State.replace("-", " ")), " ", count),
    );
  });
  const legend = [...used].map((kind) =>
    h("span", {}, h("svg", { width: 28, height: 8 }, h("path.edge", { class: kind, d: "M0,4 H24" })), kinds[kind]),
  );
  const size = { width: `${right}px`, height: `${bottom}px` };
  return card(
    "Stages",
    h("div.legend", {}, legend),
    h(
      "div.pipeline",
      { tabindex: 0 },
      h("div", { style: size }, h("svg", { style: size, "aria-hidden": "true" }, edges), h("ol", {}, boxes)),
    ),
  );
}
