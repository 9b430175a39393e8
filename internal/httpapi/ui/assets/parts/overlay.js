// What appears on top of a page: dialogs and passing messages.

import { h, render } from "../lib/dom.js";

/**
 * Shows a dialog until it is closed.
 * @param {string} title
 * @param {Child} content
 * @param {string[]} actions The names of buttons that cannot be undone.
 * @returns {Promise<string>} The one that was pressed, if any.
 */
export function ask(title, content, ...actions) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-label", title);
  const buttons = [
    h("button", { onclick: () => dialog.close() }, actions.length > 0 ? "Cancel" : "Close"),
    actions.map((action) => h("button.danger", { onclick: () => dialog.close(action) }, action)),
  ];
  render(dialog, [h("h2", {}, title), content, h("div.row", {}, buttons)]);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/**
 * @param {string} text
 * @param {boolean} failed
 */
export function toast(text, failed = false) {
  const message = document.createElement("div");
  message.className = failed ? "toast failed" : "toast";
  message.textContent = text;
  document.getElementById("toasts")?.append(message);
  setTimeout(() => message.remove(), failed ? 12_000 : 3000 + 50 * text.length);
}

export function clearOverlays() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.getElementById("toasts")?.replaceChildren();
}
