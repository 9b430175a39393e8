// Signs the visitor in where the server wants a token, and then runs the app.

import { run } from "./app.js";
import { get, isOutage } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { forgetSecret, isSignedOut, secret } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { signIn } from "./pages/sign-in.js";
import { empty } from "./parts/layout.js";
import { clearOverlays } from "./parts/overlay.js";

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
      render(root, h("main.alone", {}, empty("Waiting for the server", `${error.message} This page keeps trying.`)));
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

/**
 * Runs one visitor's session. None of its first steps needs a leader.
 * @param {string} refusal Why the last one ended, unless the visitor ended it.
 * @returns {Promise<string>} The same of this one.
 */
async function session(refusal) {
  /** @type {{NeedsToken: boolean}} */
  const { NeedsToken } = await insist("/ui/assets/settings.json");
  if (NeedsToken && !secret()) await signIn(root, refusal);
  else if (!NeedsToken && refusal) await turnAway(refusal);
  /** @type {Caller} */
  let caller;
  try {
    caller = await insist("/v1/caller?everywhere=true");
  } catch (error) {
    const leaderless = NeedsToken && !(await insist("/v1/status/leader"));
    return (
      /** @type {Error} */ (error).message +
      (leaderless ? " This server has no leader, so it may not have heard of a token that is good." : "")
    );
  }
  return isSignedOut(caller) ? "" : run(root, caller);
}

/** @param {string} refusal */
function turnAway(refusal) {
  return new Promise((onclick) => render(root, h("main.alone", {}, empty("Not allowed", refusal, h("button", { onclick }, "Try again")))));
}

applyTheme();
for (let refusal = ""; ; ) {
  refusal = await session(refusal);
  forgetSecret();
  clearOverlays();
  render(root, null);
}
