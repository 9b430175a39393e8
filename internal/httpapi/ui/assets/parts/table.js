import { h } from "../lib/dom.js";
import { here, jobLink, link } from "../lib/links.js";

export const pageSize = 50;

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: NoInfer<Row>) => string} key
 * @param {(Column<NoInfer<Row>> | false)[]} columns
 */
export function table(rows, key, columns) {
  const shown = columns.filter((column) => column !== false);
  const names = shown.map((column) => h("th", { class: column.kind, scope: "col" }, h("span", {}, column.name)));
  /** @param {Row} row */
  const cells = (row) => shown.map((column) => h("td", { class: column.kind, "data-label": column.name }, column.cell(row)));
  const body = rows.map((row) => h("tr", { key: key(row) }, cells(row)));
  return h("div.scroller", {}, h("table", {}, h("thead", {}, h("tr", {}, names)), h("tbody", {}, body)));
}

/**
 * Links to the first page of a list and to the next.
 * @param {Visit} visit
 * @param {string} next The next page's token, if there is one.
 * @param {Child} [summary]
 * @param {string} from The parameter that holds the token.
 */
export function pager(visit, next, summary, from = "from") {
  const links = [
    visit.params.get(from) && h("a.button", { href: here({ [from]: "" }), "data-key": "[" }, "First page"),
    next && h("a.button", { href: here({ [from]: next }), "data-key": "]" }, "Next page"),
  ].filter(Boolean);
  return Boolean(summary || links.length > 0) && h("footer", {}, h("span.faint", {}, summary), h("div.row", {}, links));
}

/**
 * @param {JobName & {Position?: number}} job
 */
export function jobKey(job) {
  return job.ID ? `${job.Namespace} ${job.ID}` : String(job.Position);
}

/**
 * @param {JobName} job
 * @param {Child} [detail]
 * @param {import("../lib/api.js").Query} [query]
 */
export function jobCell(job, detail, query) {
  if (!job.ID) return h("span.faint", { title: "This job is out of your token's reach" }, "Someone else's job");
  const details = [job.Namespace !== "default" && job.Namespace, detail].filter(Boolean);
  const letters = [...job.ID];
  const name = [h("span", {}, letters.slice(0, -10).join("")), letters.slice(-10).join("")];
  return [h("a.name.split", { href: jobLink(job, query), title: job.ID }, name), details.map((text) => h("span.tag", {}, text))];
}

/** @type {Column<{Tenant: string}>} */
export const tenantColumn = {
  name: "Tenant",
  cell: (row) => h("a.name.quiet", { href: link("tenants", { tenant: row.Tenant }), title: row.Tenant }, row.Tenant),
};

/** @type {Column<{Owner: string}>} */
export const ownerColumn = {
  name: "Owner",
  cell: ({ Owner }) =>
    Owner && h("a.name.quiet", { href: here({ user: Owner, from: "", before: "" }), title: `Only the jobs of ${Owner}` }, Owner),
};

/**
 * Links to that very run, whatever has had its name since.
 * @param {JobRecord} record
 */
export function recordCell(record) {
  return jobCell(record, null, { record: record.Number ?? 0 });
}
