// A job's allocations.

import { h } from "../lib/dom.js";
import { clock, duration } from "../lib/format.js";
import { here } from "../lib/links.js";
import { badge, card, empty } from "./layout.js";
import { pager, table } from "./table.js";

/** @import { Listing } from "../lib/api.js" */

/**
 * @param {Visit} visit
 * @param {Listing<Allocation>} listing
 * @param {string | undefined} chosen The one whose log is shown.
 */
export function allocationsCard(visit, { entries, next }, chosen) {
  if (entries.length === 0) return card("Allocations", null, empty("None so far", "Allocations and their logs appear once a job starts."));
  /** @param {Allocation} a */
  const name = (a) => [
    h("a.name", { href: here({ allocation: a.ID, task: "" }), title: a.ID }, a.Name.slice(a.JobID.length + 1)),
    h("span.tag", {}, a.ID.slice(0, 8)),
    a.ID === chosen && entries.length > 1 && h("span.tag", {}, "log below"),
  ];
  const rows = table(entries, (a) => a.ID, [
    { name: "Allocation", kind: "main", cell: name },
    { name: "State", kind: "bare", cell: (a) => badge(stateOf(a)) },
    { name: "Node", cell: (a) => a.NodeName },
    { name: "Placed", kind: "number", cell: (a) => clock(a.CreateTime / 1e6) },
    { name: "Time", kind: "number", cell: (a) => duration((isLive(a) ? Date.now() * 1e6 : a.ModifyTime) - a.CreateTime) },
    { name: "Message", kind: "prose", cell: (a) => h("span.clamp.faint", { title: a.ClientDescription }, a.ClientDescription) },
  ]);
  return card("Allocations", null, rows, pager(visit, next));
}

/** @param {Allocation} allocation */
function isLive({ ClientStatus }) {
  return ClientStatus === "pending" || ClientStatus === "running";
}

/**
 * Nomad's words call an allocation that was stopped complete.
 * @param {Allocation} allocation
 */
function stateOf(allocation) {
  if (allocation.DesiredStatus !== "stop") return allocation.ClientStatus;
  if (isLive(allocation)) return "stopping";
  return allocation.ClientStatus === "complete" ? "stopped" : allocation.ClientStatus;
}
