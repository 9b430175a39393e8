// The buttons that hold, release and stop a job.

import { isOutage, jobPath, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { mayControl } from "../lib/session.js";
import { ask, toast } from "./overlay.js";

const actions = {
  hold: { name: "Hold", done: "Held", key: "h" },
  release: { name: "Release", done: "Released", key: "r" },
  stop: { name: "Stop", done: "Stopped", key: "x" },
};

/**
 * Returns no buttons to a token that may not use them.
 * @param {Visit} visit
 * @param {JobName & {Tenant: string}} job
 * @param {(keyof typeof actions | false)[]} wanted
 */
export function jobControls(visit, job, wanted) {
  if (!mayControl(visit.token, job)) return null;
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
  // Rows move under the pointer, so the question names the job.
  const question = h("p", {}, "This ends whatever ", h("b.whole", {}, job.ID), " has running, and takes it out of the queue.");
  if (action === "stop" && !(await ask("Stop this job?", question, "Stop job"))) return;
  const query = { namespace: job.Namespace };
  try {
    const answer = await (action === "stop" ? write("DELETE", jobPath(job.ID), query) : write("PUT", jobPath(job.ID, action), query));
    toast([`${actions[action].done} ${job.ID}.`, ...(answer.Warnings ?? [])].join(" "));
  } catch (error) {
    const outcome = isOutage(error)
      ? `Cannot tell whether ${job.ID} was ${actions[action].done.toLowerCase()}`
      : `Cannot ${action} ${job.ID}`;
    toast(`${outcome}. ${/** @type {Error} */ (error).message}`, true);
  }
  visit.refresh();
}
