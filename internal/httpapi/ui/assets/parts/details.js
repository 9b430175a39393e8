// What a job is: whose, what it runs, what it asked for and what it used.

import { shellLine } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { between, bytes, clock, duration, number } from "../lib/format.js";
import { jobLink, link } from "../lib/links.js";
import { amounts, holding, request } from "./amounts.js";
import { card, facts } from "./layout.js";

const tasksShown = 20;

/** @param {Job} job */
export function isParent(job) {
  return !job.ParentID && Boolean(job.Periodic || job.ParameterizedJob);
}

/**
 * @param {Explanation} e
 * @param {Run} run
 * @param {Job | undefined} job Its spec, if that is still this run's.
 * @param {Usage | null} used So far.
 */
export function detailsCard(e, run, job, used) {
  const [queue, record] = [{ queue: e.Queue }, run.Record];
  const tasks = job?.TaskGroups.flatMap((group) => group.Tasks) ?? [];
  const commands = tasks.slice(0, tasksShown).map((task) => {
    const line = commandOf(task);
    return line && h("div", {}, tasks.length > 1 && h("span.faint", {}, `${task.Name}: `), h("code.command", {}, line));
  });
  const groups = e.Requests ?? [];
  const requests = groups.slice(0, tasksShown).map((r) => {
    const drivers = new Set(job?.TaskGroups.find((group) => group.Name === r.Group)?.Tasks.map((task) => task.Driver));
    return h("div", {}, `${number(r.Count)} × ${r.Group} `, h("span.faint", {}, `${[...drivers].join(", ")}, `, request(r)));
  });
  /** @param {number} count */
  const beyond = (count) => count > tasksShown && h("div.faint", {}, `and ${number(count - tasksShown)} more`);
  const hidden = e.Private && h("span.faint", {}, "Only its owner and admins can see it.");
  const meta = Object.entries(job?.Meta ?? {}).map(([key, value]) => h("div", {}, h("span.faint", {}, `${key} = `), value));
  const submitted = record?.SubmitTime ?? (job && job.SubmitTime / 1e6);
  const rows = facts([
    ["Owner", e.Owner && h("a", { href: link(record ? "finished" : e.Waiting ? "" : "running", { ...queue, user: e.Owner }) }, e.Owner)],
    ["Command", commands.some(Boolean) ? [commands, beyond(tasks.length)] : hidden],
    ["Schedule", job?.Periodic && schedule(job.Periodic)],
    ["Next launch", run.NextLaunch && clock(run.NextLaunch)],
    ["Requested", job ? [requests, beyond(groups.length)] : record && [amounts(record, record.Named), record.Count > 1 && " in all"]],
    ["Holds", !record && e.Holding && holding(e.Holding)],
    ["Expected to run", !record && e.Expectation && expectation(e.Expectation)],
    ...usage(record ?? used),
    ["Submitted", submitted ? clock(submitted) : null],
    [
      "Ended",
      record && clock(record.FinishTime) + (record.StartTime ? `, after ${duration(between(record.StartTime, record.FinishTime))}` : ""),
    ],
    ["Queue", h("a", { href: link("", queue) }, e.Queue)],
    ["Tenant", e.Tenant && h("a", { href: link("tenants", { ...queue, tenant: e.Tenant }) }, e.Tenant)],
    ["Namespace", e.Namespace],
    ["Parent", job?.ParentID && h("a", { href: jobLink({ ...e, ID: job.ParentID }) }, job.ParentID)],
    ["Children", job && isParent(job) && h("a", { href: link("search", { q: `${e.ID}/`, match: "start" }) }, "List them")],
    ["Meta", meta.length > 0 && h("div.bounded", {}, meta)],
  ]);
  return card("Details", null, h("div.padded", {}, rows));
}

/** @param {Expectation} expected */
function expectation({ RunTime, Runs, Basis }) {
  const took = Runs.length > 0 ? `, which took ${Runs.map(duration).join(", ")}` : "";
  return [RunTime ? duration(RunTime) : "Unknown", " ", h("span.faint", {}, Basis + took + (RunTime ? "" : ", and it has none"))];
}

/** @param {Task} task */
function commandOf({ Config: config }) {
  const words = [config?.image, config?.command, config?.args].flat().filter((word) => word !== undefined && word !== null);
  return shellLine(words.map(String));
}

/** @param {Periodic} periodic */
function schedule({ Spec, Specs, TimeZone, Enabled }) {
  const crons = [Spec, ...(Specs ?? [])].filter(Boolean).map((cron) => [h("code", {}, cron), " "]);
  return [crons, h("span.faint", {}, `${TimeZone || "UTC"}${Enabled === false ? ", disabled" : ""}`)];
}

/**
 * @param {Usage | null} used
 * @returns {[string, Child][]}
 */
function usage(used) {
  if (!used) return [];
  const seconds = used.CPUTime < 10e9 ? `${(used.CPUTime / 1e9).toFixed(2)}s` : duration(used.CPUTime);
  return [
    ["Peak memory", used.PeakMemoryBytes > 0 && [bytes(used.PeakMemoryBytes), h("span.faint", {}, " in one allocation")]],
    ["CPU time", used.CPUTime > 0 && seconds],
  ];
}
