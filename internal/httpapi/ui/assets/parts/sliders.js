// A slider for each of a queue's weights. Their settings are kept in the address.

import { h, withValue } from "../lib/dom.js";
import { here } from "../lib/links.js";
import { card } from "./layout.js";
import { swatch } from "./score.js";

const prefix = "weight.";

/** @param {Visit} visit */
export function weightSliders(visit) {
  const given = [...visit.params].filter(([key, value]) => key.startsWith(prefix) && value !== "" && Number.isFinite(Number(value)));
  /** The weights that have been moved, by name. */
  const moved = new Map(given.map(([key, value]) => [key.slice(prefix.length), Number(value)]));
  let reach = 0;

  /**
   * Returns the parameters that ask for a preview.
   * @param {Queue} queue
   */
  function query(queue) {
    return Object.fromEntries(Object.keys(queue.Weights).map((name) => [prefix + name, moved.get(name)]));
  }

  function changed() {
    visit.redraw();
    visit.refresh();
  }

  /**
   * Browsers limit how often the address may change, so it waits for the end of a drag.
   * @param {Queue} queue
   */
  function settled(queue) {
    history.replaceState(null, "", here(query(queue)));
    changed();
  }

  /**
   * @param {Queue} queue
   * @param {string} name
   * @param {number} inForce
   */
  function slider(queue, name, inForce) {
    const value = moved.get(name) ?? inForce;
    /** @param {() => void} then */
    const set = (then) =>
      withValue((text) => {
        if (text === "" || Number(text) === inForce) moved.delete(name);
        else moved.set(name, Number(text));
        then();
      });
    const onchange = set(() => settled(queue));
    const typed = set(() => {
      reach = 0;
      settled(queue);
    });
    const step = reach <= 5 ? 0.1 : reach <= 50 ? 0.5 : 1;
    return h(
      "div.slider",
      { key: name },
      h("label.name", { for: `weight-${name}` }, swatch(Object.keys(queue.Weights), name), name),
      h("span.faint.small", {}, value !== inForce && `was ${inForce}`),
      h("input", { id: `weight-${name}`, type: "number", step: "any", value, onchange: typed }),
      h("input", { type: "range", min: -reach, max: reach, step, value, "aria-label": `${name} weight`, oninput: set(changed), onchange }),
    );
  }

  /** @param {Queue} queue */
  function view(queue) {
    // The scale is set afresh only for a number that is typed, so that it holds still under a drag.
    const largest = Math.max(...[...Object.values(queue.Weights), ...moved.values()].map(Math.abs));
    if (largest > reach || reach === 0) reach = Math.ceil(2 * largest) || 10;
    function reset() {
      moved.clear();
      reach = 0;
      settled(queue);
    }
    const rows = Object.entries(queue.Weights).map(([name, inForce]) => slider(queue, name, inForce));
    return card("Try", h("button", { onclick: reset, disabled: moved.size === 0 }, "Reset"), h("div.padded", {}, rows));
  }

  return { query, view };
}
