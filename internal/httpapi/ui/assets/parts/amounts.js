// What jobs ask for and hold, in words.

import { h } from "../lib/dom.js";
import { cores, counted, memory, number } from "../lib/format.js";

/**
 * @param {string} name A device's, or that of one of the queue's own resources.
 * @param {number} count
 */
function named(name, count) {
  return name === "gpu" ? counted(count, "GPU") : `${number(count)} ${name}`;
}

/** @param {Named | undefined} all */
function eachNamed(all) {
  return Object.entries(all ?? {}).map(([name, count]) => named(name, count));
}

/**
 * Wraps between amounts, and within one only if it must.
 * @param {(string | false)[]} parts
 */
function listed(parts) {
  const shown = parts.filter(Boolean);
  return h(
    "span.amounts",
    {},
    shown.map((part, i) => [i > 0 && " ", h("span.amount", {}, i < shown.length - 1 ? `${part},` : part)]),
  );
}

/**
 * @param {Resources} r
 * @param {Named | undefined} others
 */
export function amounts(r, others) {
  return listed([
    r.Cores > 0 && cores(r.Cores),
    r.MemoryMB > 0 && memory(r.MemoryMB),
    r.GPUs > 0 && named("gpu", r.GPUs),
    ...eachNamed(others),
  ]);
}

/** @param {Held} held */
export function holding(held) {
  /** @param {DeviceGrant} grant */
  const line = ({ Name, Count, IDs }) => {
    const more = IDs && Count > IDs.length ? ` and ${number(Count - IDs.length)} more` : "";
    return h("div.faint.small.amounts", {}, named(Name, Count), IDs && `: ${IDs.join(", ")}${more}`);
  };
  return [amounts(held, held.Pooled), held.Devices?.map(line)];
}

/**
 * Leaves MHz as they were asked for: how many cores they are depends on the node.
 * @param {GroupRequest} r
 */
export function request(r) {
  const devices = (r.Devices ?? []).map((d) => named(d.Name, d.Count) + (d.Constraints ? ` (${d.Constraints.join(", ")})` : ""));
  return listed([
    r.CPU > 0 && `${number(r.CPU)} MHz`,
    r.Cores > 0 && cores(r.Cores),
    memory(r.MemoryMB),
    ...devices,
    ...eachNamed(r.Pooled),
  ]);
}
