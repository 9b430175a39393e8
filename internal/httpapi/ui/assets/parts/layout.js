// The pieces that pages are laid out with.

import { h } from "../lib/dom.js";
import { clock, duration } from "../lib/format.js";

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child[]} controls
 */
export function heading(title, subtitle, ...controls) {
  return h("header.heading", {}, h("div", {}, h("h1", {}, title), h("p.faint", {}, subtitle)), h("div.row", {}, controls));
}

/**
 * @param {string} title
 * @param {Child} aside What stands opposite the title.
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  return h("section.card", { key: title }, h("header", {}, h("h2", {}, title), aside), content);
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} detail
 */
export function stat(label, value, detail) {
  return h("div.stat", {}, h("div.faint", {}, label), h("div.value", {}, value), h("div.faint.small", {}, detail));
}

/**
 * Says why there is nothing to show, and what would change that.
 * @param {string} title
 * @param {Child} advice
 * @param {Child} [control]
 */
export function empty(title, advice, control) {
  return h("div.empty", {}, h("h2", {}, title), h("p.faint", {}, advice), control);
}

/**
 * @param {"info" | "warn" | "bad"} tone
 * @param {Child[]} content
 */
export function notice(tone, ...content) {
  return h(`div.notice.${tone}`, {}, content);
}

/**
 * Says that something is too costly to load with every poll, if that is so.
 * @param {string} time
 * @param {number} rest The milliseconds between its loads.
 * @param {Visit} visit
 */
export function asOf(time, rest, visit) {
  const text = `As of ${clock(time)}. This takes the server some work, so it is loaded every ${duration(rest * 1e6)}.`;
  return rest > 4000 && notice("info", h("span", {}, text), h("button", { onclick: visit.refresh }, "Refresh"));
}

/**
 * Links of which one is the current choice.
 * @param {string} label
 * @param {{name: Child, href: string, current: boolean, key?: string}[]} options
 */
export function choices(label, options) {
  const links = options.map(({ name, href, current, key }) => h("a", { href, "aria-current": current && "true", "data-key": key }, name));
  return h("nav.choices", { "aria-label": label }, links);
}

/** @param {[string, Child][]} pairs Those with no value are left out. */
export function facts(pairs) {
  const rows = pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl.facts", {}, rows);
}

/** @type {Record<string, string[]>} */
const wordsByTone = {
  good: ["succeeded", "complete", "alive", "healthy"],
  info: ["running", "leader", "following"],
  warn: [
    "held",
    "paused",
    "nominated",
    "starting",
    "stopping",
    "degraded",
    "back-off",
    "set-aside",
    "tenant-limit",
    "quota",
    "budget",
    "guarantee",
    "parent-limit",
    "reconnecting",
    "overdue",
    "withdrawn",
  ],
  bad: ["failed", "timed-out", "lost", "down", "outage", "not answering"],
};

/**
 * @param {string} word A state, which picks the colour.
 * @param {string} text
 */
export function badge(word, text = word) {
  const tone = Object.keys(wordsByTone).find((name) => wordsByTone[name]?.includes(word));
  return h("span.badge", { class: tone }, text);
}

/**
 * Returns a job's state in usher's words. In Nomad's, a parent is always running.
 * @param {JobStub} job
 */
export function jobState(job) {
  if (job.Stop && job.Status !== "dead") return "stopping";
  if (job.StatusDescription) return job.StatusDescription;
  if (!job.ParentID && job.Periodic) return "periodic";
  if (!job.ParentID && job.ParameterizedJob) return "parameterized";
  return job.Status === "pending" ? "waiting" : job.Status;
}
