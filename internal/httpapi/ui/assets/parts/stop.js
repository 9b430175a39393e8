// Stopping a job: says what would follow from it, and then what did.

import { get, jobPath, Refusal, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { isParent } from "./details.js";
import { notice } from "./layout.js";
import { ask } from "./overlay.js";

const [alone, withChildren] = ["Stop job", "Stop its children too"];

/**
 * Asks first.
 * @param {JobName} name
 * @param {AbortSignal} signal
 * @returns {Promise<string>} What came of it, or nothing if the visitor thought better.
 */
export async function confirmStop(name, signal) {
  const query = { namespace: name.Namespace };
  const asked = await read(name);
  if (!asked || asked.Status === "dead") return finished(name, asked);
  /** @type {[Followers, JobSummary | false]} */
  const [followers, summary] = await Promise.all([
    get(`/v1/followers/${encodeURIComponent(name.ID)}`, query),
    isParent(asked) && /** @type {Promise<JobSummary>} */ (get(jobPath(name.ID, "summary"), query)),
  ]);
  if (signal.aborted) return "";
  const children = summary ? summary.Children : null;
  const offered = children && children.Pending + children.Running > 0 ? [alone, withChildren] : [alone];
  const choice = await ask("Stop this job?", [effect(name, children), warning(followers, children !== null)], ...offered);
  if (!choice) return "";

  // The question may have been open for a long time.
  const before = await read(name);
  if (!before || (before.Status === "dead" && choice === alone)) return finished(name, before);
  if (before.SubmitTime !== asked.SubmitTime) return `${name.ID} was submitted again meanwhile, so it was not stopped.`;
  await write("DELETE", jobPath(name.ID), query);
  if (children) return `Stopped ${name.ID}. ${choice === withChildren ? await stopChildren(name) : "Any children that it has go on."}`;
  const after = await read(name);
  if (after?.Status === "dead" && after.StatusDescription !== "stopped") return finished(name, after);
  return `Stopped ${name.ID}.${followers.Count > 0 ? ` ${counted(followers.Count, "job")} that followed it will be skipped.` : ""}`;
}

/**
 * Returns nothing for a job that has been collected.
 * @param {JobName} name
 * @returns {Promise<Job | undefined>}
 */
async function read(name) {
  try {
    return await get(jobPath(name.ID), { namespace: name.Namespace });
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  }
}

/**
 * @param {JobName} name
 * @param {Job | undefined} job
 */
function finished(name, job) {
  return `It had already finished: ${name.ID}${job ? `, ${job.StatusDescription}` : ""}. Nothing was stopped.`;
}

/** @param {JobName} parent */
async function stopChildren(parent) {
  const { Stopped = 0, Denied = 0 } = await write(
    "PUT",
    "/v1/jobs/stop",
    { namespace: parent.Namespace },
    { Parent: parent.ID, Running: true },
  ).catch((error) => {
    throw new Refusal(400, `It was stopped, but its children may not have been. ${error.message}`);
  });
  return `Stopped ${number(Stopped)} of its children${Denied > 0 ? `, and left ${number(Denied)} that belong to others` : ""}.`;
}

/**
 * Rows move under the pointer, so this names the job.
 * @param {JobName} name
 * @param {JobSummary["Children"] | null} children
 */
function effect(name, children) {
  const job = h("b.whole", {}, name.ID);
  if (!children) return h("p", {}, "This ends whatever ", job, " has running, and takes it out of the queue.");
  const { Pending, Running } = children;
  const rest = `It has ${number(Pending)} waiting and ${number(Running)} running, which go on unless you stop them too.`;
  return h("p", {}, job, " will make no more children. ", Pending + Running > 0 ? rest : "It has none waiting or running.");
}

/**
 * @param {Followers} followers
 * @param {boolean} ofChildren
 */
function warning({ Count, IDs }, ofChildren) {
  const names = IDs.length > 0 ? `: ${IDs.join(", ")}${Count > IDs.length ? " and others" : ""}` : "";
  const lead = ofChildren ? "If its children are stopped, " : "";
  return Count > 0 && notice("warn", `${lead}${counted(Count, "job")} waiting for ${ofChildren ? "them" : "it"} will be skipped${names}.`);
}
