// The queue block that a preview stands for.

import { commandLine } from "../lib/commands.js";
import { h } from "../lib/dom.js";
import { card, notice } from "./layout.js";
import { toast } from "./overlay.js";

/**
 * @param {string} queue
 * @param {Preview} preview
 * @param {() => Promise<Preview>} current Gives that of the weights as they now are: the click on a button may be what enters a number.
 */
export function configCard(queue, { HCL, Redacted }, current) {
  // Applying a block without its plugins' settings would reset them.
  if (Redacted) {
    const advice =
      "Only an admin sees the plugins' settings, so the config would not be whole. Send this page's address to an admin: it holds your weights.";
    return card("Config", null, notice("info", advice));
  }
  const file = `${queue}.hcl`;
  /** @param {(text: string) => void} take */
  const handing = (take) => () =>
    current().then(
      (preview) => take(preview.HCL),
      (error) => toast(error.message, true),
    );
  const buttons = [
    h("button", { onclick: handing(copy) }, "Copy"),
    h("button", { onclick: handing((text) => download(text, file)) }, "Download"),
  ];
  return card(
    "Config",
    h("div.row", {}, buttons),
    h("pre", { id: "hcl", tabindex: 0 }, HCL),
    h("footer", {}, h("span.faint", {}, "Apply it with ", h("code", {}, commandLine("queue apply", {}, file)))),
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
