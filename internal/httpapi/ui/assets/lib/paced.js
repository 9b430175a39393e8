// What costs the server more as its tables grow is loaded less often as they do.

/** The server is asked to look at no more rows than this each second: a million, once in 50 seconds. */
const rowsPerSecond = 20_000;

/**
 * Returns something that keeps a value loaded.
 * @template T
 * @param {() => Promise<T>} load
 */
export function paced(load) {
  /** @type {T} */
  let value;
  let [loadedAt, took] = [Number.NEGATIVE_INFINITY, 0];
  const pace = {
    /** The milliseconds from one load to the next. */
    rest: 0,

    /**
     * Returns the last value, unless it is time for another.
     * @param {number} rows How many the server has to look at.
     * @param {boolean} now Whether to load whatever the time.
     */
    async get(rows, now) {
      // An answer that was slow has cost more than its rows would suggest.
      const rest = () => Math.max((1000 * rows) / rowsPerSecond, Math.min(20 * (took - 500), 60_000));
      if (now || performance.now() >= loadedAt + rest()) {
        const began = performance.now();
        value = await load();
        [loadedAt, took] = [performance.now(), performance.now() - began];
      }
      pace.rest = rest();
      return value;
    },
  };
  return pace;
}
