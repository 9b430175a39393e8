// The buttons that hold, release, retry and stop a job.

import { isOutage, jobPath, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast } from "./overlay.js";
import { confirmStop } from "./stop.js";

const actions = {
  hold: { name: "Hold", done: "Held", key: "h" },
  release: { name: "Release", done: "Released", key: "r" },
  retry: { name: "Retry", done: "Retried", key: undefined },
  stop: { name: "Stop", done: "Stopped", key: "x" },
};

/** The jobs that an action is under way for. */
const busy = new Set();

/**
 * Returns no buttons to a visitor who may not use them.
 * @param {Visit} visit
 * @param {JobName & {Private?: boolean}} job
 * @param {(keyof typeof actions | false)[]} wanted
 */
export function jobControls(visit, job, wanted) {
  if (!visit.caller().MayControl || job.Private) return null;
  return wanted.map((action) => {
    if (!action) return null;
    const { name, key } = actions[action];
    const attributes = { onclick: () => perform(visit, job, action), "data-key": key, "aria-label": `${name} ${job.ID}` };
    return h(action === "stop" ? "button.risky" : "button", attributes, name);
  });
}

/**
 * @param {Visit} visit
 * @param {JobName} job
 * @param {keyof typeof actions} action
 */
async function perform(visit, job, action) {
  const key = `${job.Namespace} ${job.ID}`;
  if (busy.has(key)) return;
  busy.add(key);
  const { done } = actions[action];
  try {
    if (action === "stop") {
      const report = await confirmStop(job, visit.signal);
      if (report) toast(report);
    } else {
      const answer = await write("PUT", jobPath(job.ID, action), { namespace: job.Namespace });
      toast([`${done} ${job.ID}.`, ...(answer.Warnings ?? [])].join(" "));
    }
  } catch (error) {
    const outcome = isOutage(error) ? `Cannot tell whether ${job.ID} was ${done.toLowerCase()}` : `Cannot ${action} ${job.ID}`;
    toast(`${outcome}. ${/** @type {Error} */ (error).message}`, true);
  }
  busy.delete(key);
  visit.refresh();
}
