// What surrounds every page: the tabs, the search box, and the state of the connection.

import { h, withValue } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { chosenQueue, go, leaderless, link } from "../lib/links.js";
import { toggleTheme } from "../lib/theme.js";
import { notice } from "./layout.js";
import { showShortcuts } from "./shortcuts.js";

/** @typedef {{signOut(): void, togglePause(): void}} Commands */

const tabs = [
  { path: "", name: "Queue", key: "g q" },
  { path: "tenants", name: "Tenants", key: "g t" },
  { path: "weights", name: "Weights", key: "g w" },
  { path: "capacity", name: "Capacity", key: "g c" },
  { path: "servers", name: "Servers", key: "g s" },
];

export function brand() {
  return [h("img", { src: "/ui/assets/icon.svg", alt: "", width: 24, height: 24 }), "usher"];
}

/**
 * @param {VNode} main
 * @param {Page} page
 * @param {Frame} frame
 * @param {Commands} commands
 */
export function frameAround(main, page, frame, commands) {
  const links = tabs.map(({ path, name, key }) =>
    h("a", { href: link(path), "aria-current": path === page.tab && "page", "data-key": key }, name),
  );
  const bar = h(
    "div.top",
    {},
    h("a.brand", { href: link("") }, brand()),
    queuePicker(frame.queues, page),
    h("nav.tabs", { "aria-label": "Pages" }, links),
    searchBox(),
    tools(frame, commands),
  );
  return [
    h("button.skip", { onclick: () => document.getElementById("main")?.focus() }, "Skip to the content"),
    h("header.masthead", {}, bar),
    h("div.trouble", { role: "alert" }, frame.trouble && troubleNotice(frame)),
    main,
  ];
}

/**
 * @param {Queue[]} queues
 * @param {Page} page
 */
function queuePicker(queues, page) {
  const chosen = chosenQueue(queues);
  if (queues.length === (chosen ? 1 : 0)) return null;
  const path = tabs.some((tab) => tab.path === page.tab) ? page.tab : "";
  const onchange = withValue((queue) => go(link(path, { queue })));
  const options = queues.map((queue) => h("option", { key: queue.Name }, queue.Name));
  return h("select", { "aria-label": "Queue", value: chosen?.Name ?? "", onchange }, options);
}

function searchBox() {
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const input = /** @type {HTMLInputElement} */ (document.getElementById("search"));
    input.blur();
    go(link("search", { q: input.value.trim() }));
  }
  const value = new URLSearchParams(location.search).get("q") ?? "";
  const label = "Find a job or tenant";
  const input = h("input", { id: "search", type: "search", placeholder: label, "aria-label": label, "data-key": "/", value });
  return h("form.search", { role: "search", onsubmit }, input, h("kbd", {}, "/"));
}

/**
 * @param {Frame} frame
 * @param {Commands} commands
 */
function tools({ caller: { User, Token: token }, trouble, paused }, commands) {
  const state = trouble ? "Disconnected" : paused ? "Frozen" : "Live";
  const title = paused ? "Resume updates" : "Freeze this view; the queue goes on";
  return h(
    "div.tools",
    {},
    h("button.plain.pulse", { id: "pulse", class: state.toLowerCase(), title, "data-key": "f", onclick: commands.togglePause }, state),
    h("button.plain.theme", { title: "Light or dark", "aria-label": "Light or dark", "data-key": "t", onclick: toggleTheme }),
    h(
      "button.plain.roomy",
      { title: "Keyboard shortcuts", "aria-label": "Keyboard shortcuts", "data-key": "?", onclick: showShortcuts },
      "?",
    ),
    h(
      "span.tag.roomy",
      { id: "caller", title: [User, token?.Role, token?.Tenant].filter(Boolean).join(" · ") },
      [User.replace(/^token:/, ""), token?.Role].filter(Boolean).join(" · "),
    ),
    token && h("button.plain", { id: "sign-out", onclick: commands.signOut }, "Sign out"),
  );
}

/** @param {Frame} frame */
function troubleNotice({ trouble, loadedAt, members }) {
  const others = members?.Members.filter((member) => member.Name !== members.ServerName && member.Tags.http_addr) ?? [];
  const links = others.map((member) => h("a", { href: `//${member.Tags.http_addr}${location.pathname}${location.search}` }, member.Name));
  const age = loadedAt > 0 ? ` What you see is from ${clock(loadedAt)}.` : "";
  return notice(
    "bad",
    h("span", {}, h("b", {}, trouble), `${age} This page keeps trying.`),
    h(
      "span.row",
      {},
      !leaderless().stale && h("a.button", { href: link("servers") }, "See the servers"),
      links.length > 0 && h("span.row.elsewhere", {}, "Try another:", links),
    ),
  );
}
