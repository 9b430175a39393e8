// The queue block that a preview stands for.

import { h } from "../lib/dom.js";
import { card, notice } from "./layout.js";
import { toast } from "./overlay.js";

/**
 * @param {string} queue
 * @param {Preview} preview
 * @param {boolean} outdated Whether the sliders have moved on since.
 */
export function configCard(queue, { HCL, Redacted }, outdated) {
  // Applying a block without its plugins' settings would reset them.
  if (Redacted) {
    const advice =
      "Only an admin token sees the plugins' settings, so the config would not be whole. Send this page's address to an admin: it holds your weights.";
    return card("Config", null, notice("info", advice));
  }
  const file = `${queue}.hcl`;
  const buttons = [
    h("button", { onclick: () => copy(HCL), disabled: outdated }, "Copy"),
    h("button", { onclick: () => download(HCL, file), disabled: outdated }, "Download"),
  ];
  return card(
    "Config",
    h("div.row", {}, buttons),
    h("pre", { id: "hcl", tabindex: 0 }, HCL),
    h("footer", {}, h("span.faint", {}, "Apply it with ", h("code", {}, `usher queue apply ${file}`))),
  );
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    // Browsers keep the clipboard from pages that are served over plain HTTP.
    getSelection()?.selectAllChildren(/** @type {Element} */ (document.getElementById("hcl")));
    toast("The config is selected: copy it with your keyboard.");
  }
}

/**
 * @param {string} text
 * @param {string} file
 */
function download(text, file) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
