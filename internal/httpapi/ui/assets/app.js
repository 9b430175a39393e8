// Shows the page that the address names, and keeps it loaded.

import { call, get, isOutage, Refusal, serverNow } from "./lib/api.js";
import { commandLine } from "./lib/commands.js";
import { h, render } from "./lib/dom.js";
import { listenForKeys } from "./lib/keys.js";
import { chosenQueue, followLinks, leaderless } from "./lib/links.js";
import { guardClicks, underPointer } from "./lib/pointer.js";
import { poll } from "./lib/poll.js";
import { isSignedOut, onSignOutInAnotherTab, signOutOtherTabs } from "./lib/session.js";
import { openPage } from "./pages/index.js";
import { frameAround } from "./parts/frame.js";
import { empty } from "./parts/layout.js";

/** How long to leave what the server has refused, in milliseconds. A job that is not found has it search the history. */
const refusalRest = 3500;

/**
 * Runs until the visitor signs out or the token is refused.
 * @param {Element} root
 * @param {Caller} caller
 * @returns {Promise<string>} Why the token was refused, if it was.
 */
export function run(root, caller) {
  const session = new AbortController();
  /** @type {Frame} */
  const frame = { caller, queues: [], members: null, paused: false, trouble: "", loadedAt: 0 };
  /** @type {View} */
  let view = () => null;
  /** @type {Page} */
  let page;
  /** @type {ReturnType<typeof poll>} */
  let polling;
  let visiting = new AbortController();

  const commands = {
    signOut() {
      const told = call("PUT", "/v1/caller/sign-out", {}, AbortSignal.timeout(5000));
      const untold = "You are signed out here, but the server could not be told. Sign out at any other address where you have signed in.";
      signOutOtherTabs();
      session.abort(told.then(() => "").catch(() => untold));
      render(root, null);
    },
    togglePause() {
      frame.paused = !frame.paused;
      draw();
    },
  };

  function draw() {
    if (session.signal.aborted) return;
    document.title = `${page.title} · usher`;
    // The last page stays up until this one has loaded, but cannot be used.
    const loading = frame.loadedAt === 0 && !frame.trouble;
    const main = h("main", { id: "main", tabindex: -1, class: frame.trouble && "stale", "aria-busy": String(loading) }, view());
    underPointer(() => render(root, frameAround(main, page, frame, commands)));
  }

  /** @param {string} trouble */
  function disconnect(trouble) {
    frame.trouble = trouble;
    if (frame.loadedAt === 0) view = () => empty("Nothing to show yet", "This page fills in as soon as the server answers.");
    draw();
  }

  function visit() {
    visiting.abort();
    visiting = new AbortController();
    const signal = AbortSignal.any([visiting.signal, session.signal]);
    let refusedAt = 0;
    // A load that was asked for is owed until one succeeds: pages fetch some things only then.
    let owed = true;
    frame.loadedAt = 0;
    page = openPage({ caller: () => frame.caller, signal, redraw: draw, refresh: () => polling.ask() });

    /** @param {boolean} asked */
    async function loadPage(asked) {
      if (refusedAt && !asked && performance.now() < refusedAt + refusalRest) return view;
      try {
        const loaded = await page.load({ queues: frame.queues, queue: () => requireQueue(frame.queues), asked: asked || refusedAt > 0 });
        refusedAt = 0;
        return loaded;
      } catch (error) {
        if (!(error instanceof Refusal) || isOutage(error)) throw error;
        refusedAt = performance.now();
        return () => refusalView(/** @type {Refusal} */ (error), polling.ask);
      }
    }

    /** @param {boolean} asked */
    async function round(asked) {
      owed ||= asked;
      const slow = setTimeout(() => signal.aborted || disconnect("The server is slow to answer."), 5000);
      try {
        // Even a frozen view ends with its token.
        frame.caller = await get("/v1/caller", {}, signal);
        if (isSignedOut(frame.caller)) return session.abort("");
        if (frame.paused && !owed) return frame.trouble ? disconnect("") : undefined;
        if (frame.loadedAt === 0) frame.members = await get("/v1/agent/members", {}, signal);
        const known = frame.queues.length;
        frame.queues = await get("/v1/queues", leaderless(), signal);
        const loaded = await loadPage(owed || known !== frame.queues.length);
        if (signal.aborted) return;
        [view, frame.trouble, frame.loadedAt, owed] = [loaded, "", Date.parse(serverNow()), false];
        draw();
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof Refusal)) throw error;
        if (error.status === 403) session.abort(error.message);
        else disconnect(error.message);
      } finally {
        clearTimeout(slow);
      }
    }

    polling = poll(round, signal);
    draw();
  }

  onSignOutInAnotherTab(() => session.abort(""), session.signal);
  guardClicks(session.signal);
  followLinks(visit, session.signal);
  listenForKeys(session.signal);
  visit();
  return new Promise((resolve) => session.signal.addEventListener("abort", () => resolve(session.signal.reason)));
}

/** @param {Queue[]} queues */
function requireQueue(queues) {
  const queue = chosenQueue(queues);
  if (queue) return queue;
  if (queues.length > 0) throw new Refusal(404, "There is no queue of that name within your reach. Pick one at the top of the page.");
  throw new Refusal(404, `There is no queue within your reach yet. "${commandLine("queue apply", {}, "FILE")}" makes one.`);
}

/**
 * @param {Refusal} refusal
 * @param {() => void} retry
 */
function refusalView(refusal, retry) {
  const title = { 403: "Not allowed", 404: "Not found" }[refusal.status] ?? "The server refused";
  return empty(title, refusal.message, h("button", { onclick: retry }, "Try again"));
}
