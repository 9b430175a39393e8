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
  const [free, reserved] = [Math.max(0, total - others - used), capacity.Reserved[resource]];
  const label = [
    `${unit(used)} of ${unit(total)}`,
    others > 0 && `others hold ${unit(others)}`,
    free > 0 && `${unit(free)} free`,
    reserved > 0 && `${unit(reserved)} reserved`,
  ];
  const parts = Object.entries({ used, reserved: Math.min(free, reserved), others });
  return [
    h(
      "div.meter",
      {},
      parts.map(([name, amount]) => h(`span.${name}`, { style: style(amount) })),
    ),
    h("div.faint.small.amounts", {}, label.filter(Boolean).join(" · ")),
  ];
}

/** @param {Capacity} capacity */
export function capacityStats(capacity) {
  /** @param {keyof Resources} resource */
  const part = (resource) => (capacity.Total[resource] > 0 ? percent(capacity.Used[resource] / capacity.Total[resource]) : "–");
  return [stat("CPU in use", part("CPU"), meter(capacity, "CPU")), stat("Memory in use", part("MemoryMB"), meter(capacity, "MemoryMB"))];
}
