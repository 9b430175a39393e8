// Shows the log that the address picks, or else the one that best tells how the run is going.

import { commandLine } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { here } from "../lib/links.js";
import { firstFrame, follow, tailSize } from "../lib/tail.js";
import { allocationName, hasFailed } from "./allocations.js";
import { badge, card, choices, empty, notice } from "./layout.js";

/** @import { Source, Tail } from "../lib/tail.js" */

const streams = ["stdout", "stderr"];

/** @param {Visit} visit */
export function logViewer(visit) {
  const [wanted, wantedTask] = [visit.params.get("allocation"), visit.params.get("task")];
  const wantedStream = streams.find((name) => name === visit.params.get("log"));
  /** @type {RunAllocation | null} */
  let allocation = null;
  /** @type {{basis: string, source: Source, tail: Tail, leave: AbortController, settled: boolean} | undefined} */
  let shown;
  let atEnd = true;

  /**
   * @param {string} basis Why it was chosen.
   * @param {Source} source
   * @param {boolean} settled Whether the other stream need not be looked at.
   */
  function show(basis, source, settled) {
    if (shown && JSON.stringify(shown.source) === JSON.stringify(source)) return Object.assign(shown, { basis, settled });
    shown?.leave.abort();
    const leave = new AbortController();
    atEnd = true;
    shown = { basis, source, leave, settled, tail: follow(source, visit.redraw, AbortSignal.any([visit.signal, leave.signal])) };
    return shown;
  }

  /**
   * Stays with one allocation until it is tried again, or another fails.
   * @param {Run} run Loaded with that allocation as the named one.
   */
  function choose({ Named: named, Lead: lead }) {
    const kept = named && (named.ID === wanted || (!named.Earlier && (hasFailed(named) || !lead || !hasFailed(lead))));
    allocation = kept ? named : lead;
    const started = allocation?.Tasks.filter((task) => task.Started).map((task) => task.Name) ?? [];
    const task = started.find((name) => name === wantedTask) ?? started[0];
    if (!allocation || !task || allocation.Private) {
      shown?.leave.abort();
      shown = undefined;
      return;
    }
    const type = wantedStream ?? (hasFailed(allocation) ? "stderr" : "stdout");
    const basis = JSON.stringify([allocation.ID, task, type]);
    if (shown?.basis !== basis) show(basis, { allocation: allocation.ID, task, type }, Boolean(wantedStream));
    leaveSilence();
  }

  /** Moves from a stream with nothing in it to one with something, unless the address names the stream. */
  async function leaveSilence() {
    const was = shown;
    if (!was || was.settled || was.tail.pieces.length > 0 || was.tail.problem) return;
    const other = { ...was.source, type: was.source.type === "stdout" ? "stderr" : "stdout" };
    const ended = was.tail.state === "ended";
    was.settled = true;
    const [own, theirs] = await Promise.all([firstFrame(was.source, visit.signal), firstFrame(other, visit.signal)]);
    was.settled = ended;
    if (shown === was && !own && theirs) show(was.basis, other, true);
  }

  /** @param {Event} event */
  function onscroll(event) {
    const { scrollTop, scrollHeight, clientHeight } = /** @type {Element} */ (event.target);
    atEnd = scrollHeight - scrollTop - clientHeight < 24;
  }

  /** @param {Element} element */
  function drawn(element) {
    if (atEnd) element.scrollTop = element.scrollHeight;
  }

  /**
   * @param {JobName} job
   * @param {boolean} latest Whether the run is the job's latest.
   */
  function view(job, latest) {
    if (allocation?.Private) return card("Log", null, empty("This log is private", "Only the job's owner and admins can read it."));
    if (!allocation || !shown) return null;
    const { source, tail } = shown;
    const { Earlier, Group: group, Index: index } = allocation;
    /** @type {(name: string, current: string, changes: import("../lib/api.js").Query) => {name: string, href: string, current: boolean}} */
    const option = (name, current, changes) => ({
      name,
      href: here({ allocation: source.allocation, task: source.task, ...changes }),
      current: name === current,
    });
    const tasks = allocation.Tasks.filter((task) => task.Started).map(({ Name }) => option(Name, source.task, { task: Name }));
    const types = streams.map((name) => option(name, source.type, { log: name }));
    // The command knows only an index's latest try.
    const flags = { namespace: job.Namespace, group, index, task: source.task, stderr: source.type === "stderr" };
    const rest = latest && !Earlier && [" ", h("code", {}, commandLine("job logs", flags, job.ID)), " prints all that is kept."];
    const limits = [
      tail.dropped > 0 && `Rotation has dropped the first ${bytes(tail.dropped)} of this log. `,
      tail.cut && [`This page keeps at most the last ${tailSize / 1024} KiB.`, rest],
    ];
    const text = tail.pieces.map(({ id, text, gap }) =>
      gap > 0 ? h("span.gap", { key: String(id) }, `Rotation dropped ${bytes(gap)} here.`) : h("span", { key: String(id) }, text),
    );
    const silence = { following: "Nothing so far.", ended: `The task wrote nothing to ${source.type}.` }[
      /** @type {string} */ (tail.state)
    ];
    const toLatest = wanted && h("a.button", { href: here({ allocation: "", task: "", log: "" }) }, "Show the latest");
    return card(
      "Log",
      h(
        "div.row",
        {},
        h("span.faint.whole", { id: "log-of" }, allocationName(allocation)),
        badge(tail.state),
        tasks.length > 1 && choices("Task", tasks),
        choices("Stream", types),
      ),
      Earlier && notice("warn", `This is the log of an earlier ${Earlier}.`, toLatest),
      tail.problem && notice("warn", tail.problem),
      tail.cut && notice("info", h("span", {}, limits)),
      h("pre.log", { tabindex: 0, "aria-label": "Log", onscroll, drawn }, text.length > 0 ? text : h("span.faint", {}, silence)),
    );
  }

  return { choose, view, chosen: () => wanted ?? allocation?.ID };
}
