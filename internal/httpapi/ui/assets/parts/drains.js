// A queue's drains: those in force, and those to come.

import { h } from "../lib/dom.js";
import { clock, counted } from "../lib/format.js";
import { card, notice } from "./layout.js";
import { table } from "./table.js";

/**
 * Tells of the first drain of the whole queue, if there is one.
 * @param {Queue} queue
 */
export function drainNotice({ Drains = [] }) {
  const whole = Drains.filter((drain) => !drain.Node);
  const drain = whole.find((d) => d.InForce) ?? whole[0];
  if (!drain) return null;
  const why = drain.Reason && ` (${drain.Reason})`;
  if (drain.InForce)
    return notice("warn", `The queue is drained${why}, so nothing starts${drain.Until ? ` until ${clock(drain.Until)}` : ""}.`);
  return notice("warn", `The queue will be drained${why} at ${clock(drain.From)}. A job starts only if its time limit ends before that.`);
}

/** @param {Drain[]} drains */
export function drainCard(drains) {
  /** @param {Drain} drain */
  const state = ({ InForce, Running }) => {
    if (!InForce) return "to come";
    return Running > 0 ? `waits for ${counted(Running, "allocation")}` : "empty";
  };
  const rows = table(drains, (drain) => String(drain.ID), [
    { name: "Node", kind: "main", cell: (drain) => h("span.name", {}, drain.Node || "all nodes") },
    { name: "State", cell: state },
    { name: "From", cell: (drain) => clock(drain.From) },
    { name: "Until", cell: (drain) => (drain.Until ? clock(drain.Until) : "it is cancelled") },
    { name: "Preempts at", cell: (drain) => drain.Deadline && clock(drain.Deadline) },
    { name: "Reason", kind: "prose", cell: (drain) => drain.Reason },
  ]);
  return card("Drains", null, h("div", { id: "drains" }, rows));
}
