// Shows the log that the address picks, or else that of the latest allocation to have started.

import { h } from "../lib/dom.js";
import { here } from "../lib/links.js";
import { follow, tailSize } from "../lib/tail.js";
import { badge, card, choices, notice } from "./layout.js";

/** @import { Tail } from "../lib/tail.js" */

/** @param {Allocation} allocation */
function startedTasks(allocation) {
  const tasks = Object.entries(allocation.TaskStates ?? {});
  return tasks.filter(([, state]) => Date.parse(state.StartedAt) > 0).map(([name]) => name);
}

/** @param {Visit} visit */
export function logViewer(visit) {
  const type = visit.params.get("log") === "stderr" ? "stderr" : "stdout";
  /** @type {{allocation: string, task: string, tail: Tail} | undefined} */
  let shown;
  /** @type {string[]} */
  let tasks = [];
  let atEnd = true;

  /**
   * Starts following once there is something to follow, and stays with that.
   * @param {Allocation[]} allocations
   */
  function choose(allocations) {
    const wanted = allocations.find((a) => a.ID === (shown?.allocation ?? visit.params.get("allocation")));
    const allocation = wanted ?? allocations.findLast((a) => startedTasks(a).length > 0);
    tasks = allocation ? startedTasks(allocation) : [];
    const task = tasks.find((name) => name === visit.params.get("task")) ?? tasks[0];
    if (shown || !allocation || !task) return;
    shown = { allocation: allocation.ID, task, tail: follow({ allocation: allocation.ID, task, type }, visit.redraw, visit.signal) };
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

  function view() {
    if (!shown) return null;
    const { allocation, task, tail } = shown;
    const streams = ["stdout", "stderr"].map((name) => ({ name, href: here({ allocation, task, log: name }), current: name === type }));
    const others = tasks.map((name) => ({ name, href: here({ allocation, task: name }), current: name === task }));
    const text = tail.pieces.map((piece) => h("span", { key: String(piece.id) }, piece.text));
    const silence = { following: "Nothing so far.", ended: "The task wrote nothing here." }[/** @type {string} */ (tail.state)];
    return card(
      "Log",
      h("div.row", {}, badge(tail.state), others.length > 1 && choices("Task", others), choices("Stream", streams)),
      tail.problem && notice("warn", tail.problem),
      tail.cut &&
        notice("info", h("span", {}, `Only the last ${tailSize / 1024} KiB. `, h("code", {}, "usher job logs"), " prints it all.")),
      h("pre.log", { tabindex: 0, "aria-label": "Log", onscroll, drawn }, text.length > 0 ? text : h("span.faint", {}, silence)),
    );
  }

  return { choose, view, chosen: () => shown?.allocation };
}
