// A run's allocations, and the first of them to fail.

import { serverNow } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { between, clock, duration, number } from "../lib/format.js";
import { here } from "../lib/links.js";
import { holding } from "./amounts.js";
import { badge, card, empty } from "./layout.js";
import { pager, table } from "./table.js";

const failures = ["failed", "timed-out", "lost", "withdrawn"];
const states = [...failures, "nominated", "starting", "running", "stopping", "waiting", "succeeded", "stopped", "not started"];

/** @param {RunAllocation} allocation */
export function hasFailed(allocation) {
  return failures.includes(allocation.State);
}

/** @param {RunAllocation} allocation */
export function allocationName({ Group, ArrayIndex, Try }) {
  return `${Group}[${ArrayIndex}]${Try > 1 ? `, try ${Try}` : ""}`;
}

/**
 * @param {Visit} visit
 * @param {{run: Run, next: string}} page
 * @param {string | undefined} chosen The one whose log is shown.
 */
export function allocationsCard(visit, { run, next }, chosen) {
  const counts = states.map((state) => Boolean(run.Counts[state]) && badge(state, `${number(run.Counts[state] ?? 0)} ${state}`));
  const tally = h("div.row", { id: "counts" }, counts);
  if (run.Total === 0) {
    const gone = empty("None are left", "They went with their logs when the job was collected or purged.");
    const none = run.Record ? empty("None", "It never started.") : empty("None so far", "They appear once the job starts.");
    return card("Allocations", tally, run.Record?.StartTime ? gone : none);
  }
  /** @param {RunAllocation} a */
  const name = (a) => [
    h("a.name", { href: here({ allocation: a.ID, task: "", log: "" }), title: a.ID }, allocationName(a)),
    a.Earlier && h("span.tag", {}, `earlier ${a.Earlier}`),
    a.ID === chosen && run.Total > 1 && !a.Private && h("span.tag", {}, "log shown"),
  ];
  const rows = table(run.Allocations, (a) => a.ID, [
    { name: "Allocation", kind: "main", cell: name },
    { name: "State", kind: "bare", cell: (a) => badge(a.State) },
    { name: "Node", cell: (a) => a.NodeName },
    { name: "Given", cell: holding },
    { name: "Placed", kind: "number", cell: (a) => clock(a.PlaceTime) },
    { name: "Time", kind: "number", cell: (a) => duration(between(a.PlaceTime, a.EndTime ?? serverNow())) },
    { name: "Message", kind: "prose", cell: (a) => a.Message && h("span.clamp.faint", { title: a.Message }, a.Message) },
  ]);
  return card(
    "Allocations",
    tally,
    rows,
    pager(visit, next, run.Total > run.Allocations.length && `${number(run.Total)} ${run.Partial ? "of many" : "in all"}, failures first`),
  );
}

/** @param {RunAllocation | undefined} allocation The first of a run's. */
export function failureCard(allocation) {
  if (!allocation || allocation.Earlier === "run" || !hasFailed(allocation)) return null;
  const task = allocation.Tasks.find((t) => t.ExitCode || t.Signal || t.Message);
  const ending = task?.Signal ? `signal ${task.Signal}` : task?.ExitCode ? `exit code ${task.ExitCode}` : "";
  const where = [allocationName(allocation), task && `task ${task.Name}`, ending].filter(Boolean).join(", ");
  // One message often quotes the other.
  const [own, general] = [task?.Message ?? "", allocation.Message];
  const messages = general.includes(own) ? [general] : own.includes(general) ? [own] : [general, own];
  return card(
    allocation.Earlier ? "Why it is tried again" : "First failure",
    h("span.faint.whole", {}, where),
    h("pre.failure", { tabindex: 0 }, messages.join("\n") || allocation.State),
  );
}
