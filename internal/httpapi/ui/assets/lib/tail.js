// Follows the end of a task's log.

import { call, isOutage, Refusal } from "./api.js";

/** A tail keeps this many of a log's last bytes, and less than one more piece. */
export const tailSize = 256 * 1024;
const pieceSize = 2048;

/** The server sends something each second, so a stream that is silent for this long is dead. */
const silence = 10_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colour codes.
const terminalCodes = /\x1b\[[0-9;?]*[A-Za-z]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the rest of such a code, or of a line's end, may be yet to come.
const unfinished = /(\x1b(\[[0-9;?]{0,32})?|\r)$/;

/**
 * @typedef {{allocation: string, task: string, type: string}} Source
 * @typedef {{Offset?: number, Data?: string, FileEvent?: string, Dropped?: number}} LogFrame
 * @typedef {{id: number, text: string, bytes: number, gap: number}} Piece With a gap, it stands for that many bytes that rotation dropped.
 */

/**
 * @typedef {object} Tail
 * @property {Piece[]} pieces
 * @property {boolean} cut Whether earlier output may have been left out.
 * @property {number} dropped How many of the log's first bytes rotation has dropped.
 * @property {"connecting" | "following" | "reconnecting" | "ended" | "failed"} state
 * @property {string} problem
 */

/**
 * Yields a log's frames, heartbeats included.
 * @param {Source} source
 * @param {import("./api.js").Query} query
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<LogFrame>}
 */
async function* framesOf({ allocation, task, type }, query, signal) {
  const done = new AbortController();
  let watchdog = setTimeout(() => done.abort(), silence);
  try {
    const path = `/v1/client/fs/logs/${encodeURIComponent(allocation)}`;
    const response = await call("GET", path, { task, type, ...query }, AbortSignal.any([signal, done.signal]));
    const reader = /** @type {NonNullable<Response["body"]>} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", part = await reader.read(); !part.done; part = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => done.abort(), silence);
      const lines = (rest + part.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) if (line) yield JSON.parse(line);
    }
  } finally {
    clearTimeout(watchdog);
    done.abort();
  }
}

/**
 * Returns the first frame that says anything of a log, or nothing if it is empty or cannot be read.
 * @param {Source} source
 * @param {AbortSignal} signal
 */
export async function firstFrame(source, signal) {
  try {
    for await (const frame of framesOf(source, {}, signal)) if (frame.Data || frame.Dropped) return frame;
  } catch {
    // Whoever follows the log meets the same fault, and reports it.
  }
  return undefined;
}

/**
 * @param {Source} source
 * @param {() => void} changed
 * @param {AbortSignal} signal
 * @returns {Tail}
 */
export function follow(source, changed, signal) {
  /** @type {Tail} */
  const tail = { pieces: [], cut: false, dropped: 0, state: "connecting", problem: "" };
  let [count, size, drawing, carry, decoder] = [0, 0, 0, "", new TextDecoder()];
  /** Where in the log the pieces end, or -1 if the allocator cannot tell. */
  let end = -1;
  let rotationChecked = Number.NEGATIVE_INFINITY;

  function drawSoon() {
    if (drawing) return;
    drawing = setTimeout(() => {
      drawing = 0;
      changed();
    }, 100);
  }

  /** @param {Uint8Array} bytes */
  function append(bytes) {
    for (let from = 0; from < bytes.length; from += pieceSize) {
      const part = bytes.subarray(from, from + pieceSize);
      const raw = carry + decoder.decode(part, { stream: true });
      carry = unfinished.exec(raw)?.[0] ?? "";
      const text = raw
        .slice(0, raw.length - carry.length)
        .replace(terminalCodes, "")
        .replace(/\r(?!\n)/g, "\n");
      // Small pieces are joined, or a task that writes a byte at a time would have an element for each.
      const last = tail.pieces.at(-1);
      if (last && !last.gap && last.bytes + part.length <= pieceSize)
        [last.text, last.bytes] = [last.text + text, last.bytes + part.length];
      else tail.pieces.push({ id: count++, text, bytes: part.length, gap: 0 });
      size += part.length;
    }
    while (size - (tail.pieces[0]?.bytes ?? 0) >= tailSize) size -= tail.pieces.shift()?.bytes ?? 0;
    tail.cut ||= size >= tailSize;
  }

  /** @param {number} start Where in the log the new pieces begin, or -1. */
  function startOver(start) {
    [tail.pieces, tail.cut, size, end, carry, decoder] = [[], start > 0, 0, start, "", new TextDecoder()];
  }

  async function checkRotation() {
    if (!tail.cut) return;
    rotationChecked = performance.now();
    tail.dropped = Math.max(tail.dropped, (await firstFrame(source, signal))?.Dropped ?? 0);
    drawSoon();
  }

  /**
   * Always asks for the log's end, so that catching up takes no longer than starting, and passes over what it has already.
   * @param {AbortSignal} until
   */
  async function read(until) {
    let [first, grown] = [true, false];
    for await (const frame of framesOf(source, { origin: "end", offset: tailSize, follow: "true" }, until)) {
      const offset = frame.Offset ?? 0;
      if (tail.state !== "following") drawSoon();
      [tail.state, tail.problem] = ["following", ""];
      if (frame.FileEvent === "log starts") {
        if (offset > end) startOver(offset);
      } else if (first && frame.Data) {
        startOver(-1);
      }
      if (frame.Dropped && offset > end) {
        tail.pieces.push({ id: count++, text: "", bytes: 0, gap: end < 0 ? frame.Dropped : offset - end });
        if (end >= 0) end = offset;
      }
      if (frame.Data) {
        const bytes = Uint8Array.from(atob(frame.Data), (letter) => letter.charCodeAt(0));
        append(end < 0 ? bytes : bytes.subarray(Math.max(0, bytes.length - (offset - end))));
        if (end >= 0) end = Math.max(end, offset);
      }
      if (frame.Data || frame.FileEvent) {
        [first, grown] = [false, true];
        drawSoon();
      }
      if (grown && performance.now() >= rotationChecked + 5000) {
        grown = false;
        checkRotation();
      }
    }
  }

  async function attempt() {
    // A browser allows few connections to one server, so a tab out of sight gives its own up.
    const sight = new AbortController();
    document.addEventListener("visibilitychange", () => sight.abort(), { signal: sight.signal });
    try {
      await read(AbortSignal.any([signal, sight.signal]));
      [tail.state, tail.problem] = ["ended", ""];
      checkRotation();
    } catch (error) {
      tail.problem = error instanceof Refusal ? error.message : "";
      tail.state = error instanceof Refusal && !isOutage(error) ? "failed" : "reconnecting";
    }
    sight.abort();
    changed();
  }

  (async () => {
    while (!signal.aborted && tail.state !== "ended" && tail.state !== "failed") {
      if (!document.hidden) await attempt();
      await new Promise((resolve) => setTimeout(resolve, tail.problem ? 3000 : 1000));
    }
  })();
  return tail;
}
