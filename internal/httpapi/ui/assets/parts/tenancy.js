// What the pages about tenants have in common.

import { h } from "../lib/dom.js";
import { here, link } from "../lib/links.js";
import { choices } from "./layout.js";

const views = [
  { name: "Shares", path: "tenants" },
  { name: "Tree", path: "tree" },
  { name: "Usage", path: "usage" },
];

/**
 * @param {Visit} visit
 * @param {string} current The path of the page that shows it.
 */
export function tenantViews(visit, current) {
  const tenant = visit.params.get("tenant");
  const options = views.map(({ name, path }) => ({ name, href: link(path, { tenant }), current: path === current }));
  return [tenant && h("a.button", { href: here({ tenant: "" }) }, "All tenants"), choices("View", options)];
}

/** @param {string} name */
export function tenantLink(name) {
  return h("a.name", { href: here({ tenant: name, from: "" }), title: name }, name);
}

/**
 * Sets a name in by its depth in the tree.
 * @param {number} depth
 * @param {Child} name
 */
export function indented(depth, name) {
  return h("div.level", { class: depth > 0 && "nested", style: { "margin-left": `${Math.max(0, depth - 1) * 16}px` } }, name);
}

/**
 * Each has its own scale, or a small tenant's would not show.
 * @param {{Share: number, Due?: number}} tenant
 */
export function gauge({ Share: share, Due: due = 0 }) {
  const scale = Math.max(share, 2 * due) || 1;
  const bar = h(share > due ? "span.over" : "span.under", { style: { width: `${(100 * share) / scale}%` } });
  return h("div.meter", {}, bar, h("span.mark", { title: "due", style: { left: `${(100 * due) / scale}%` } }));
}
