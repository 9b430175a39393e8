// How full a node or a queue is.

import { h } from "../lib/dom.js";
import { cpu, memory, percent } from "../lib/format.js";
import { stat } from "./layout.js";

const units = { CPU: cpu, MemoryMB: memory };

/**
 * @param {Capacity} capacity
 * @param {keyof Resources} resource
 */
export function meter(capacity, resource) {
  const [used, total, unit] = [capacity.Used[resource], capacity.Total[resource], units[resource]];
  const others = Math.max(0, total - capacity.Available[resource]);
  /** @param {number} amount */
  const style = (amount) => ({ width: `${(100 * amount) / (total || 1)}%` });
  const label = `${unit(used)} of ${unit(total)}${others > 0 ? `; others hold ${unit(others)}` : ""}`;
  return [
    h("div.meter", {}, h("span.used", { style: style(used) }), h("span.others", { style: style(others) })),
    h("div.faint.small", {}, label),
  ];
}

/** @param {Capacity} capacity */
export function capacityStats(capacity) {
  /** @param {keyof Resources} resource */
  const part = (resource) => (capacity.Total[resource] > 0 ? percent(capacity.Used[resource] / capacity.Total[resource]) : "–");
  return [stat("CPU in use", part("CPU"), meter(capacity, "CPU")), stat("Memory in use", part("MemoryMB"), meter(capacity, "MemoryMB"))];
}
