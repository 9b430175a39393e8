// Signs the visitor in where the server wants a token, and then runs the app.

import { run } from "./app.js";
import { get, isOutage, withQuery } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { leaderless } from "./lib/links.js";
import { forgetSecret, secret } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { signIn } from "./pages/sign-in.js";
import { empty } from "./parts/layout.js";

const root = /** @type {Element} */ (document.getElementById("app"));

/**
 * Asks until the server answers, and says so meanwhile.
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
async function insist(path) {
  for (;;) {
    try {
      return await get(path);
    } catch (error) {
      if (!isOutage(error)) throw error;
      render(root, h("main.alone", {}, empty("Waiting for the cluster", `${error.message} This page keeps trying.`)));
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

/**
 * @param {string} refusal Why the last token was refused, if one was.
 * @returns {Promise<Token>}
 */
async function authenticate(refusal) {
  if (!secret()) await signIn(root, refusal);
  try {
    return await insist(withQuery("/v1/acl/token/self", leaderless()));
  } catch (error) {
    forgetSecret();
    return authenticate(/** @type {Error} */ (error).message);
  }
}

applyTheme();
for (let refusal = ""; ; forgetSecret()) {
  /** @type {{NeedsToken: boolean}} */
  const settings = await insist("/ui/assets/settings.json");
  refusal = await run(root, settings.NeedsToken || refusal ? await authenticate(refusal) : null);
}
