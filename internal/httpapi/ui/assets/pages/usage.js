// The usage report: what was consumed on each day, and by whom.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, fraction, number, percent } from "../lib/format.js";
import { here } from "../lib/links.js";
import { paced } from "../lib/paced.js";
import { card, choices, empty, heading } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { gauge, indented, tenantLink, tenantViews } from "../parts/tenancy.js";

/** @typedef {{name: string, field: "CoreSeconds" | "GBSeconds" | "GPUSeconds"}} Measure */

const mostRows = 500;
const dayMs = 86_400_000;

const thisMonth = { name: "This month", query: { month: "this" } };
const periods = [thisMonth, { name: "Last month", query: { month: "last" } }, { name: "365 days", query: { since: "364d" } }];

/** @type {Measure} */
const coreHours = { name: "Core-hours", field: "CoreSeconds" };
/** @type {Measure[]} */
const measures = [coreHours, { name: "GB-hours", field: "GBSeconds" }, { name: "GPU-hours", field: "GPUSeconds" }];

/** @param {number} seconds */
const hours = (seconds) => fraction(seconds / 3600);

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function usagePage(visit) {
  const { params, signal } = visit;
  const period = periods.find(({ name }) => name === params.get("period")) ?? thisMonth;
  const measure = measures.find(({ name }) => name === params.get("measure")) ?? coreHours;
  const by = params.get("by") === "user" ? "user" : "tenant";
  let [queue, entries] = ["", 0];
  /** @type {(by: string) => Promise<UsageRow[]>} */
  const report = (by) => get("/v1/report/usage", { ...period.query, by, node_pool: queue, tenant: params.get("tenant") }, signal);
  const reports = paced(() => Promise.all([report("day"), report(by)]));

  /** @type {(label: string, options: string[], current: string) => Child} */
  const picker = (label, options, current) =>
    choices(
      label,
      options.map((name) => ({ name, href: here({ [label.toLowerCase()]: name }), current: name === current })),
    );
  /** @type {(all: {name: string}[]) => string[]} */
  const names = (all) => all.map(({ name }) => name);

  /** @param {Round} round */
  async function load(round) {
    queue = round.queue().Name;
    const [days, rows] = await reports.get(entries, round.asked);
    entries = 2 * days.length * rows.length;
    const cut =
      rows.length > mostRows && h("footer.faint", {}, `The first ${mostRows} of ${number(rows.length)}. "usher report usage" has all.`);
    return () => [
      heading(
        "Usage",
        "What allocations held, running ones included, by the days of the queue's time zone.",
        picker("Period", names(periods), period.name),
        tenantViews(visit, "usage"),
      ),
      days.length === 0
        ? empty("No usage in this period", "Work counts from the moment it is placed.")
        : [
            card("By day", picker("Measure", names(measures), measure.name), dayChart(days, measure)),
            card(`By ${by}`, picker("By", ["tenant", "user"], by), usageTable(rows.slice(0, mostRows), by, measure), cut),
          ],
    ];
  }

  return { title: "Usage", tab: "tenants", load };
}

/**
 * @param {UsageRow[]} days In order. Those without usage are left out.
 * @param {Measure} measure
 */
function dayChart(days, { name, field }) {
  const [first, last] = [days[0]?.Name ?? "", days.at(-1)?.Name ?? ""];
  /** @param {string} date */
  const place = (date) => (Date.parse(date) - Date.parse(first)) / dayMs;
  const [span, highest] = [place(last) + 1, Math.max(...days.map((day) => day[field]))];
  const total = `${hours(days.reduce((sum, day) => sum + day[field], 0))} in all`;
  const columns = days.map((day) => {
    const style = {
      left: `${(100 * place(day.Name)) / span}%`,
      width: `${100 / span}%`,
      height: `${(100 * day[field]) / (highest || 1)}%`,
    };
    return h("span.column.used", { key: day.Name, title: `${day.Name}: ${hours(day[field])}`, style });
  });
  const figure = h(
    "figure.chart",
    {},
    h("figcaption", {}, name),
    h("div.standing.small.faint", {}, total),
    h("div.y", {}, h("span", {}, hours(highest)), h("span", {}, "0")),
    h("div.days", { role: "img", "aria-label": `${name} on each day from ${first} to ${last}, ${total}` }, columns),
    h("div.x", {}, h("span", {}, first), h("span", {}, last !== first && last)),
  );
  return h("div.charts", {}, figure);
}

/**
 * @param {UsageRow[]} rows
 * @param {"tenant" | "user"} by
 * @param {Measure} measure
 */
function usageTable(rows, by, { field }) {
  /** @type {(row: UsageRow) => Consumption} */
  const all = (row) => row.Subtree ?? row;
  const [highest, top] = [Math.max(...rows.map((row) => all(row)[field])) || 1, rows[0]?.Depth ?? 0];
  /** @param {UsageRow} row */
  const bar = (row) => h("div.meter", {}, h("span.used", { style: { width: `${(100 * all(row)[field]) / highest}%` } }));
  /** @type {(wait: "MeanWait" | "WorstWait") => (row: UsageRow) => Child} */
  const waited = (wait) => (row) => all(row).Jobs > 0 && duration(all(row)[wait]);
  /** @type {Column<UsageRow>[]} */
  const amounts = measures.map((m) => ({ name: m.name, kind: "number", cell: (row) => hours(all(row)[m.field]) }));
  return table(rows, (row) => row.Name, [
    by === "tenant"
      ? { name: "Tenant", kind: "main", cell: (row) => indented((row.Depth ?? 0) - top, tenantLink(row.Name)) }
      : { name: "User", kind: "main", cell: (row) => h("span.name", {}, row.Name || "No owner") },
    by === "tenant"
      ? { name: "Share against due", kind: "graphic", cell: gauge }
      : { name: "Against the largest", kind: "graphic", cell: bar },
    { name: "Share", kind: "number", cell: (row) => h("b", {}, percent(row.Share)) },
    by === "tenant" && { name: "Due", kind: "number", cell: (row) => percent(row.Due ?? 0) },
    ...amounts,
    { name: "Jobs", kind: "number", cell: (row) => number(all(row).Jobs) },
    { name: "Mean wait", kind: "number", cell: waited("MeanWait") },
    { name: "Worst wait", kind: "number", cell: waited("WorstWait") },
  ]);
}
