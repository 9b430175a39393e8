// Follows the end of a task's log.

import { call, isOutage, Refusal } from "./api.js";

/** A tail starts with this many of a log's last bytes, and keeps about as many characters. */
export const tailSize = 256 * 1024;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour codes.
const terminalCodes = /\x1b\[[0-9;?]*[A-Za-z]/g;

/**
 * @typedef {object} Tail
 * @property {{id: number, text: string}[]} pieces
 * @property {boolean} cut Whether earlier output may have been left out.
 * @property {"connecting" | "following" | "reconnecting" | "ended" | "failed"} state
 * @property {string} problem
 */

/**
 * @param {{allocation: string, task: string, type: string}} source
 * @param {() => void} changed
 * @param {AbortSignal} signal
 * @returns {Tail}
 */
export function follow({ allocation, task, type }, changed, signal) {
  /** @type {Tail} */
  const tail = { pieces: [], cut: false, state: "connecting", problem: "" };
  let count = 0;
  let size = 0;
  let drawing = 0;

  /** @param {string} text */
  function append(text) {
    const piece = { id: count++, text: text.replace(terminalCodes, "").replace(/\r(?!\n|$)/g, "\n") };
    size += piece.text.length;
    // Small pieces are joined, or a task that writes a byte at a time would have an element for each.
    const last = tail.pieces.at(-1);
    if (last && last.text.length < 4096) last.text += piece.text;
    else tail.pieces.push(piece);
    while (size > tailSize && tail.pieces.length > 1) {
      size -= tail.pieces.shift()?.text.length ?? 0;
      tail.cut = true;
    }
    if (drawing) return;
    drawing = setTimeout(() => {
      drawing = 0;
      changed();
    }, 100);
  }

  /** @param {AbortSignal} until */
  async function read(until) {
    const query = { task, type, origin: "end", offset: tailSize, follow: "true", plain: "true" };
    const response = await call("GET", `/v1/client/fs/logs/${encodeURIComponent(allocation)}`, query, until);
    const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
    const decoder = new TextDecoder();
    Object.assign(tail, { pieces: [], cut: false, state: "following", problem: "" });
    size = 0;
    changed();
    for (let bytes = 0, part = await reader.read(); !part.done; part = await reader.read()) {
      bytes += part.value.length;
      tail.cut ||= bytes >= tailSize;
      append(decoder.decode(part.value, { stream: true }));
    }
  }

  async function attempt() {
    // A browser allows few connections to one server, so a tab out of sight gives its own up.
    const sight = new AbortController();
    document.addEventListener("visibilitychange", () => sight.abort(), { signal: sight.signal });
    try {
      await read(AbortSignal.any([signal, sight.signal]));
      tail.state = "ended";
    } catch (error) {
      tail.problem = error instanceof Refusal ? error.message : "";
      tail.state = error instanceof Refusal && (!isOutage(error) || error.status === 502) ? "failed" : "reconnecting";
    }
    sight.abort();
    changed();
  }

  (async () => {
    while (!signal.aborted && tail.state !== "ended" && tail.state !== "failed") {
      if (!document.hidden) await attempt();
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  })();
  return tail;
}
