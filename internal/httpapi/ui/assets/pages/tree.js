// The tenant tree: what is due to each level and what it has, with its quota and its budget.

import { list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, fraction, memory, number, percent } from "../lib/format.js";
import { here } from "../lib/links.js";
import { card, choices, empty, heading } from "../parts/layout.js";
import { pager, table } from "../parts/table.js";
import { gauge, indented, tenantLink, tenantViews } from "../parts/tenancy.js";

/** @import { Listing } from "../lib/api.js" */

const rowsPerPage = 500;

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function treePage(visit) {
  const [tenant, owners, from] = ["tenant", "owners", "from"].map((name) => visit.params.get(name));

  /** @param {Round} round */
  async function load(round) {
    const query = { node_pool: round.queue().Name, tenant, owners, order: "tree", next_token: from, per_page: rowsPerPage };
    /** @type {Listing<Tenant>} */
    const { entries, next } = await list("/v1/queue/tenants", query, visit.signal);
    const tenants = entries.filter((t) => !t.Owner);
    const detail = choices("Detail", [
      { name: "Tenants", href: here({ owners: "", from: "" }), current: !owners },
      { name: "With owners", href: here({ owners: "true", from: "" }), current: Boolean(owners) },
    ]);
    return () => [
      heading("Tenant tree", "A tenant's due is divided among its children. Its figures include theirs.", tenantViews(visit, "tree")),
      entries.length === 0
        ? empty(tenant ? "This queue has no such tenant" : "No tenants yet", "A tenant appears with its first job.")
        : [
            !next && !from && card("Due and share", null, h("div.charts", {}, icicle(tenants, "Due"), icicle(tenants, "Share"))),
            card("Levels", detail, levelTable(entries), pager(visit, next)),
          ],
    ];
  }

  return { title: "Tenant tree", tab: "tenants", load };
}

/**
 * Draws each tenant below its parent, as wide as its part of the whole.
 * @param {Tenant[]} tenants Each before its children.
 * @param {"Due" | "Share"} part
 */
function icicle(tenants, part) {
  const top = tenants[0]?.Depth ?? 0;
  const whole = tenants.reduce((sum, t) => sum + ((t.Depth ?? 0) === top ? t[part] : 0), 0);
  /** @type {number[]} Where the next block of each row begins. */
  const edges = [0];
  /** @type {VNode[][]} */
  const rows = [];
  for (const t of tenants) {
    const [row, width] = [(t.Depth ?? 0) - top, (100 * t[part]) / (whole || 1)];
    const left = edges[row] ?? 0;
    edges.splice(row, edges.length, left + width, left);
    const title = `${t.Name} ${percent(t[part])}`;
    const attributes = { key: t.Name, title, class: part === "Share" && t.Share > t.Due && "beyond" };
    rows[row] ??= [];
    if (width >= 0.2)
      rows[row].push(h("span.block", { ...attributes, style: { left: `${left}%`, width: `${width}%` } }, width >= 12 && title));
  }
  return h(
    "figure.icicle",
    { key: part },
    h("figcaption", {}, part === "Due" ? "Due" : "Share of recent usage. Underlined is over its due."),
    whole > 0 ? rows.map((blocks) => h("div.blocks", {}, blocks)) : h("p.faint", {}, "No recent usage"),
  );
}

/** @param {Tenant[]} rows */
function levelTable(rows) {
  const top = rows.reduce((least, t) => Math.min(least, t.Depth ?? 0), Number.POSITIVE_INFINITY);
  /** @param {Tenant} t */
  const name = (t) => indented((t.Depth ?? 0) - top + (t.Owner ? 1 : 0), t.Owner ? h("span.name.faint", {}, t.Owner) : tenantLink(t.Name));
  return table(rows, (t) => `${t.Name}\n${t.Owner ?? ""}`, [
    { name: "Tenant", kind: "main", cell: name },
    { name: "Share against due", kind: "graphic", cell: gauge },
    { name: "Share", kind: "number", cell: (t) => h("b", {}, percent(t.Share)) },
    { name: "Due", kind: "number", cell: (t) => percent(t.Due) },
    { name: "Waiting", kind: "number", cell: (t) => !t.Owner && number(t.Queued) },
    { name: "Running", kind: "number", cell: (t) => number(t.Running) },
    rows.some((t) => t.Quota) && { name: "Quota", kind: "prose", cell: (t) => t.Quota && quota(t.Quota) },
    rows.some((t) => t.Budget) && { name: "Budget", kind: "prose", cell: (t) => t.Budget && budget(t.Budget) },
  ]);
}

/**
 * @param {number} total
 * @param {Record<string, number>} parts By the class that colours each.
 * @param {string} label
 */
function filled(total, parts, label) {
  const bars = Object.entries(parts).map(([name, amount]) => h(`span.${name}`, { style: { width: `${(100 * amount) / (total || 1)}%` } }));
  return [h("div.meter", {}, bars), h("div.faint.small", {}, label)];
}

/** @param {Allowance} allowance */
function quota({ Amounts, Held }) {
  return Object.entries(Amounts).map(([name, most]) => {
    const used = Held[name] ?? 0;
    return filled(
      most,
      { used },
      name === "memory" ? `${memory(used)} of ${memory(most)}` : `${fraction(used)} of ${fraction(most)} ${name}`,
    );
  });
}

/** @param {Budget} budget */
function budget({ CoreHours, GPUHours, Renews }) {
  const meters = Object.entries({ "core-hours": CoreHours, "GPU-hours": GPUHours }).map(([unit, hours]) => {
    if (!hours) return null;
    const total = hours.Budget + hours.Granted;
    const kept = hours.Committed > 0 ? `, ${fraction(hours.Committed)} kept for what runs` : "";
    return filled(
      total,
      { used: hours.Spent, reserved: hours.Committed },
      `${fraction(hours.Left)} of ${fraction(total)} ${unit} left${kept}`,
    );
  });
  return [meters, h("div.faint.small", {}, `Renews ${clock(Renews)}`)];
}
