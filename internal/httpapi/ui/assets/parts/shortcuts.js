import { h } from "../lib/dom.js";
import { ask } from "./overlay.js";

/** @type {[string, string][]} */
const shortcuts = [
  ["/", "Search"],
  ["j k", "Next row, previous row"],
  ["Enter", "Open the row"],
  ["h r x", "Hold, release, stop"],
  ["1 2 3", "Waiting, running, finished jobs"],
  ["] [", "Next page, first page"],
  ["g", "Then q, t, w, c or s: go to that tab"],
  ["f", "Freeze the view, or resume"],
  ["t", "Light or dark"],
];

export function showShortcuts() {
  const rows = shortcuts.map(([keys, effect]) => {
    const caps = keys.split(" ").map((key) => h("kbd", {}, key));
    return [h("dt.row", {}, caps), h("dd", {}, effect)];
  });
  return ask("Keyboard shortcuts", h("dl.facts", {}, rows));
}
