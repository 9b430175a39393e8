// An array's indices as a grid of outcomes, and the reasons for those that failed.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { badge, card } from "./layout.js";
import { table } from "./table.js";

/** @type {Record<string, string>} What each letter of a grid stands for. */
const words = { s: "succeeded", f: "failed", t: "timed-out", x: "stopped", r: "running", w: "waiting", n: "not-run" };

const maxGrids = 8;

/**
 * Returns a function from a position in the count to the index that users know.
 * @param {string} array
 */
function indicesOf(array) {
  const ranges = array.split(",").map((range) => {
    const [first = 0, last = first, step = 1] = range.split(/[-:]/).map(Number);
    return { first, step, length: (last - first) / step + 1 };
  });
  return (/** @type {number} */ position) => {
    let rest = position;
    for (const { first, step, length } of array ? ranges : []) {
      if (rest < length) return first + rest * step;
      rest -= length;
    }
    return position;
  };
}

/** @param {GroupOutcomes} group */
function grid({ Name, Array: array = "", Count, Succeeded, Grid, PerCell }) {
  const indexAt = indicesOf(array);
  const cells = [...Grid].map((letter, cell) => {
    const [first, last] = [cell * PerCell, Math.min((cell + 1) * PerCell, Count) - 1].map(indexAt);
    return h("i.cell", { class: words[letter], title: `${first === last ? first : `${first} to ${last}`}: ${words[letter]}` });
  });
  const caption = `${Name}: ${number(Succeeded)} of ${number(Count)} succeeded`;
  const scale = PerCell > 1 && `. Each square shows the worst of ${number(PerCell)} indices.`;
  return h(
    "figure.padded",
    { key: Name },
    h("figcaption.faint.whole", {}, caption, scale),
    h("div.cells", { role: "img", "aria-label": caption }, cells),
  );
}

/** @param {Outcomes} outcomes */
export function arrayCard({ Groups }) {
  const arrays = Groups.filter((group) => group.Count > 1 && group.Grid);
  if (arrays.length === 0) return null;
  const shown = [...arrays].sort((a, b) => Math.sign(b.Failures.length) - Math.sign(a.Failures.length)).slice(0, maxGrids);
  const present = Object.entries(words).filter(([letter]) => shown.some((group) => group.Grid.includes(letter)));
  const legend = present.map(([, word]) => h("span", {}, h("i.cell.swatch", { class: word }), word.replace("-", " ")));
  const failures = shown.flatMap((group) => group.Failures.map((f) => ({ ...f, group: Groups.length > 1 ? `${group.Name}: ` : "" })));
  return card(
    "Indices",
    h("div.legend", {}, legend),
    arrays.filter((group) => shown.includes(group)).map(grid),
    failures.length > 0 &&
      table(failures, (f) => f.group + f.Indices, [
        {
          name: "Indices",
          kind: "prose",
          cell: (f) => h("span.clamp", {}, f.group, f.Indices.replaceAll(",", ", "), f.Listed < f.Count && " and more"),
        },
        { name: "Count", kind: "number", cell: (f) => number(f.Count) },
        { name: "Outcome", kind: "bare", cell: (f) => badge(f.Outcome) },
        { name: "Why", kind: "prose", cell: (f) => f.Message && h("span.clamp.faint", { title: f.Message }, f.Message) },
      ]),
    arrays.length > maxGrids && h("footer.faint", {}, `${number(arrays.length - maxGrids)} more groups are not shown.`),
  );
}
