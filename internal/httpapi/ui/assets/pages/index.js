// Which path has which page.

import { h } from "../lib/dom.js";
import { base, link } from "../lib/links.js";
import { empty } from "../parts/layout.js";
import { capacityPage } from "./capacity.js";
import { finishedPage } from "./finished.js";
import { jobPage } from "./job.js";
import { runningPage } from "./running.js";
import { searchPage } from "./search.js";
import { serversPage } from "./servers.js";
import { tenantsPage } from "./tenants.js";
import { treePage } from "./tree.js";
import { usagePage } from "./usage.js";
import { waitingPage } from "./waiting.js";
import { weightsPage } from "./weights.js";

const pages = new Map([
  ["", waitingPage],
  ["running", runningPage],
  ["finished", finishedPage],
  ["jobs", jobPage],
  ["tenants", tenantsPage],
  ["tree", treePage],
  ["usage", usagePage],
  ["weights", weightsPage],
  ["capacity", capacityPage],
  ["servers", serversPage],
  ["search", searchPage],
]);

/**
 * Opens the page that the address names.
 * @param {Omit<Visit, "name" | "params">} visit
 */
export function openPage(visit) {
  const [first = "", ...rest] = location.pathname.slice(base.length).split("/");
  const name = decoded(rest.join("/"));
  const page = (pages.get(first) === jobPage) === (name !== "") && pages.get(first);
  return (page || missingPage)({ ...visit, name, params: new URLSearchParams(location.search) });
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Someone typed a % that is part of the name.
  }
}

/** @type {(visit: Visit) => Page} */
function missingPage() {
  const view = () => empty("There is no such page", "Check the address.", h("a.button", { href: link("") }, "Go to the queue"));
  return { title: "Not found", tab: "none", load: async () => view };
}
