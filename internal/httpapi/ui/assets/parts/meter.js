// How full a node, a queue or one of its resources is.

import { h } from "../lib/dom.js";
import { fraction, memory, number, percent } from "../lib/format.js";
import { stat } from "./layout.js";

const units = { Cores: fraction, MemoryMB: memory, GPUs: number };

/**
 * @param {Fill} fill
 * @param {(amount: number) => string} unit
 */
export function meter({ Total: total, Available: available = total, Used: used, Reserved: reserved }, unit = number) {
  const others = Math.max(0, total - available);
  /** @param {number} amount */
  const style = (amount) => ({ width: `${(100 * amount) / (Math.max(total, used) || 1)}%` });
  const free = Math.max(0, available - used);
  const label = [
    `${unit(used)} of ${unit(total)}`,
    others > 0 && `others hold ${unit(others)}`,
    free > 0 && `${unit(free)} free`,
    reserved > 0 && `${unit(reserved)} reserved`,
  ];
  const terms = label.filter(Boolean).map((text, i) => [i > 0 && " · ", h("span.amount", {}, text)]);
  const parts = Object.entries({ used, reserved: Math.min(free, reserved), others });
  return [
    h(
      "div.meter",
      {},
      parts.map(([name, amount]) => h(`span.${name}`, { style: style(amount) })),
    ),
    h("div.faint.small.amounts", {}, terms),
  ];
}

/**
 * @param {Capacity} capacity
 * @param {keyof typeof units} of
 */
export function capacityMeter({ Total, Available, Used, Reserved }, of) {
  return meter({ Total: Total[of], Available: Available[of], Used: Used[of], Reserved: Reserved[of] }, units[of]);
}

/** @param {Capacity} capacity */
export function capacityStats(capacity) {
  /**
   * @param {string} name
   * @param {keyof typeof units} of
   */
  const inUse = (name, of) =>
    stat(`${name} in use`, capacity.Total[of] > 0 ? percent(capacity.Used[of] / capacity.Total[of]) : "–", capacityMeter(capacity, of));
  return [inUse("Cores", "Cores"), inUse("Memory", "MemoryMB"), capacity.Total.GPUs > 0 && inUse("GPUs", "GPUs")];
}
