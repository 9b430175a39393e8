// Who has used how much, against what is due to each.

import { get, list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { between, clock, number, percent } from "../lib/format.js";
import { here, link } from "../lib/links.js";
import { shareChart } from "../parts/chart.js";
import { card, choices, empty, heading } from "../parts/layout.js";
import { pager, table } from "../parts/table.js";
import { gauge, tenantLink, tenantViews } from "../parts/tenancy.js";

/** @import { Listing } from "../lib/api.js" */

const tenantsPerPage = 200;

const spans = [
  { name: "10m", minutes: 10 },
  { name: "1h", minutes: 60 },
  { name: "24h", minutes: 24 * 60 },
  { name: "7d", minutes: 7 * 24 * 60 },
];

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function tenantsPage(visit) {
  const tenant = visit.params.get("tenant");
  const minutes = spans.find((span) => span.name === visit.params.get("span"))?.minutes ?? 60;
  /** @type {number | null} */
  let cursor = null;

  /** @param {Round} round */
  async function load(round) {
    const query = { node_pool: round.queue().Name, tenant, order: "overuse" };
    /** @type {[Listing<Tenant>, ShareHistory]} */
    const [{ entries, next, total }, history] = await Promise.all([
      list("/v1/queue/tenants", { ...query, next_token: visit.params.get("from"), per_page: tenantsPerPage }, visit.signal),
      get("/v1/queue/shares", { ...query, span: `${minutes}m` }, visit.signal),
    ]);
    const paged =
      !tenant &&
      total > entries.length &&
      `${number(entries.length)} of ${number(total)} tenants. Those furthest over their due come first.`;
    const nobody = empty(tenant ? "This queue has no such tenant" : "No tenants yet", "A tenant appears with its first job.");
    return () => [
      heading(
        tenant ? ["Tenant ", h("span.faint.whole", {}, tenant)] : "Tenants",
        "A tenant's share is its part of all recent usage. Its due is the part that the config entitles it to.",
        tenantViews(visit, "tenants"),
      ),
      entries.length > 0 ? [historyCard(history, entries), card("Now", null, tenantTable(entries), pager(visit, next, paged))] : nobody,
    ];
  }

  /**
   * @param {ShareHistory} history
   * @param {Tenant[]} tenants
   */
  function historyCard(history, tenants) {
    const options = spans.map((span) => ({ name: span.name, href: here({ span: span.name }), current: span.minutes === minutes }));
    const key = ["share", "due", "over", "under"].map((name) => h("span", {}, h(`span.swatch.${name}`), name));
    const aside = h("div.row", {}, h("div.legend", {}, key), choices("Span", options));
    const [first, last] = [history.Times[0] ?? "", history.Times.at(-1) ?? ""];
    if (first === last || history.Tenants.length === 0) {
      return card("Over time", aside, empty("Too few samples so far", "The server has only just begun to sample."));
    }
    /** @param {number | null} to */
    function moved(to) {
      cursor = to;
      visit.redraw();
    }
    const charts = history.Tenants.map((series) => {
      const now = tenants.find((t) => t.Name === series.Name);
      const title = tenantLink(series.Name);
      return shareChart({ title, standing: now && standing(now), times: history.Times, series, now, cursor, moved });
    });
    const notes = [
      between(first, last) < 0.98 * minutes * 60e9 && `Samples begin at ${clock(first)}: a server keeps them only while it runs.`,
      charts.length === 8 && "These are the 8 with the largest share for their due, each to its own scale. Pick another below.",
    ].filter(Boolean);
    return card("Over time", aside, h("div.charts", {}, charts), notes.length > 0 && h("footer.faint", {}, notes.join(" ")));
  }

  return { title: tenant ?? "Tenants", tab: "tenants", load };
}

/** @param {Tenant[]} tenants */
function tenantTable(tenants) {
  /** @type {(path: string, tenant: Tenant, count: number, limit: number) => Child} */
  const jobs = (path, t, count, limit) => [
    h("a", { href: link(path, { tenant: t.Name }) }, number(count)),
    limit > 0 && h("span.faint", {}, ` of ${number(limit)}`),
  ];
  return table(tenants, (t) => t.Name, [
    { name: "Tenant", kind: "main", cell: (t) => [tenantLink(t.Name), t.Parent && h("span.tag", {}, `in ${t.Parent}`)] },
    { name: "Standing", kind: "prose", cell: standing },
    { name: "Share against due", kind: "graphic", cell: gauge },
    { name: "Share", kind: "number", cell: (t) => h("b", {}, percent(t.Share)) },
    { name: "Due", kind: "number", cell: (t) => percent(t.Due) },
    { name: "Waiting", kind: "number", cell: (t) => jobs("", t, t.Queued, t.MaxQueued) },
    { name: "Running", kind: "number", cell: (t) => jobs("running", t, t.Running, t.MaxRunning) },
  ]);
}

/** @param {Tenant} tenant */
function standing({ Share, Due, OverSince, OverLonger }) {
  if (Share === 0) return h("span.faint", {}, "No recent usage");
  const times = Share / Due;
  if (Math.abs(times - 1) < 0.005) return "At its due";
  if (times < 1) return h("span.faint", {}, `${percent(1 - times)} under its due`);
  const [words, lead] = times < 2 ? [`${percent(times - 1)} over its due`, "since"] : [`${number(times)} times its due`, "over since"];
  return [h("b", {}, words), OverSince && h("span.faint", {}, `, ${lead} ${OverLonger ? "at least " : ""}${clock(OverSince)}`)];
}
