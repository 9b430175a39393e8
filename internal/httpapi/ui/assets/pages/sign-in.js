import { commandLine } from "../lib/commands.js";
import { h, render } from "../lib/dom.js";
import { keepSecret } from "../lib/session.js";
import { brand } from "../parts/frame.js";
import { notice } from "../parts/layout.js";

/**
 * Asks for a token, and returns once one has been given.
 * @param {Element} root
 * @param {string} refusal Why the last one was refused, if it was.
 * @returns {Promise<void>}
 */
export function signIn(root, refusal) {
  document.title = "Sign in · usher";
  /** @param {string} id */
  const input = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
  return new Promise((resolve) => {
    /** @param {SubmitEvent} event */
    function onsubmit(event) {
      event.preventDefault();
      keepSecret(input("token").value.trim(), input("remember").checked);
      resolve();
    }
    // The inputs have no names, so that no browser could put them in an address.
    const field = { id: "token", type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" };
    const form = h(
      "form.card.sign-in",
      { onsubmit },
      h("h1.brand", {}, brand()),
      h("p.faint", {}, "This cluster takes tokens. An admin can make you one with ", h("code", {}, commandLine("acl token create")), "."),
      refusal && h("div", { role: "alert" }, notice("bad", refusal)),
      h("label", { for: "token" }, "Token"),
      h("input", { ...field, title: "A token's secret is one word, such as usher_ABC123" }),
      h("label.row", {}, h("input", { id: "remember", type: "checkbox" }), "Remember it on this device"),
      h("button.primary", {}, "Sign in"),
    );
    render(root, h("main.alone", { key: "sign-in" }, form));
    input("token").focus();
    input("token").select();
  });
}
