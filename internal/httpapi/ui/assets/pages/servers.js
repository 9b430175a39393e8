// The cluster's servers, and the plugins that they run.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, counted, number, sentence } from "../lib/format.js";
import { badge, card, empty, heading, notice } from "../parts/layout.js";
import { table } from "../parts/table.js";

const leaderPatience = 1500;
const silentLeader = "the leader does not answer";

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function serversPage(visit) {
  /** @type {ServerPlugins[] | undefined} */
  let plugins;
  /** @type {Promise<void> | undefined} */
  let surveying;

  /** A frozen server holds up the survey of plugins, which must not hold up the news that it is frozen. */
  async function survey() {
    plugins = await /** @type {Promise<ServerPlugins[]>} */ (get("/v1/operator/plugins", {}, visit.signal)).catch(() => undefined);
    surveying = undefined;
  }

  /** Returns why this server has no leader that works, if it has none. It answers with that as JSON even when it fails. */
  async function leaderTrouble() {
    try {
      const response = await fetch("/v1/agent/health", { signal: AbortSignal.any([visit.signal, AbortSignal.timeout(leaderPatience)]) });
      /** @type {{server: {ok: boolean, message: string}}} */
      const { server } = await response.json();
      return server.ok ? "" : server.message;
    } catch {
      return silentLeader;
    }
  }

  async function load() {
    const { Admin } = visit.caller();
    if (Admin) surveying ??= survey();
    const [trouble] = await Promise.all([leaderTrouble(), Promise.race([surveying, new Promise((resolve) => setTimeout(resolve, 500))])]);
    /** @type {Members} */
    const members = await get("/v1/agent/members", {}, visit.signal);
    // A server counts as alive for some seconds after it was last heard from.
    for (const member of members.Members) {
      const silent = trouble.startsWith(silentLeader) && member.Tags.leader === "true" && member.Name !== members.ServerName;
      if (silent && member.Status === "alive") member.Status = "not answering";
    }
    const closed = empty("For admins only", "Plugins' paths and errors are shown to admins with no limits.");
    return () => [
      heading("Servers", tolerance(members.Members)),
      trouble && notice("bad", sentence(trouble)),
      card("Members", h("span.faint", {}, `As ${members.ServerName} sees them`), memberTable(members)),
      Admin ? plugins && pluginCards(plugins) : card("Plugins", null, closed),
    ];
  }
  return { title: "Servers", tab: "servers", load };
}

/** @param {Member[]} members */
function tolerance(members) {
  const voters = members.filter((member) => member.Tags.voter === "true");
  const alive = voters.filter((member) => member.Status === "alive").length;
  const spare = alive - Math.floor(voters.length / 2) - 1;
  if (voters.length === 1) return "This is a lone server: the queue stops while it is down.";
  const outlook = spare > 0 ? `The cluster can lose ${counted(spare, "more server")}.` : "The cluster cannot lose another.";
  return `${alive} of ${voters.length} voters are alive. ${spare < 0 ? "That is too few to elect a leader." : outlook}`;
}

/** @param {Members} members */
function memberTable({ Members: members, ServerName }) {
  return table(members, (member) => `${member.Addr} ${member.Port}`, [
    { name: "Server", kind: "main", cell: (m) => [h("span.name", {}, m.Name), m.Name === ServerName && h("span.tag", {}, "this one")] },
    { name: "State", kind: "bare", cell: (m) => badge(m.Status) },
    {
      name: "Role",
      kind: "bare",
      cell: ({ Tags }) => badge(Tags.leader === "true" ? "leader" : Tags.voter === "true" ? "voter" : "non-voter"),
    },
    { name: "HTTP", cell: (m) => m.Tags.http_addr },
    { name: "Raft", cell: (m) => `${m.Addr}:${m.Port}` },
    { name: "Version", cell: (m) => m.Tags.build },
  ]);
}

/** @param {ServerPlugins[]} servers */
function pluginCards(servers) {
  const running = servers.flatMap((server) => server.Running);
  const unasked = servers.map((server) => server.Error && notice("warn", `Server ${server.Server} could not be asked: ${server.Error}`));
  const none = empty("None are running", "The leader starts them for each queue.");
  return [
    card("Running plugins", h("span.faint", {}, "Only the leader runs them"), running.length > 0 ? runningTable(running) : none),
    card("Installed plugins", null, unasked, installedTable(servers.filter((server) => !server.Error))),
  ];
}

/** @param {RunningPlugin[]} plugins */
function runningTable(plugins) {
  /** @param {RunningPlugin} p */
  const lastError = (p) => p.LastErrorAt && h("span.clamp.faint", { title: p.LastError }, `${clock(p.LastErrorAt)}: ${p.LastError}`);
  return table(plugins, (p) => `${p.Queue} ${p.Kind} ${p.Name}`, [
    {
      name: "Plugin",
      kind: "main",
      cell: (p) => [h("span.name", {}, p.Name), h("span.tag", {}, p.Plugin === p.Name ? p.Kind : `${p.Kind} ${p.Plugin}`)],
    },
    { name: "Health", kind: "bare", cell: (p) => badge(p.Health) },
    { name: "Queue", cell: (p) => p.Queue },
    { name: "Restarts", kind: "number", cell: (p) => number(p.Restarts) },
    { name: "Calls", kind: "number", cell: (p) => p.Calls > 0 && number(p.Calls) },
    { name: "Latency", kind: "number", cell: (p) => p.Calls > 0 && `${number(p.Latency / 1e6)} ms` },
    { name: "Last error", kind: "prose", cell: lastError },
  ]);
}

/** @param {ServerPlugins[]} servers */
function installedTable(servers) {
  /** @type {(server: ServerPlugins, kind: string) => Child} */
  const names = (server, kind) =>
    server.Installed.filter((p) => p.Kind === kind).map((p) => [
      h("span.badge", { class: p.Problem && "bad", title: p.Path || "built in" }, p.Name),
      p.Problem ? ` ${p.Problem} ` : " ",
    ]);
  return table(servers, (server) => server.Server, [
    { name: "Server", kind: "main", cell: (server) => h("span.name", {}, server.Server) },
    { name: "Weights", kind: "badges", cell: (server) => names(server, "weight") },
    { name: "Allocators", kind: "badges", cell: (server) => names(server, "allocator") },
  ]);
}
