const interval = 2000;

/**
 * Runs a round now, and then every two seconds while the tab is in sight. Rounds never overlap.
 * @param {(asked: boolean) => Promise<void>} round
 * @param {AbortSignal} signal
 * @returns {{ask: () => void}} ask has one more round run as soon as can be, however often it is called meanwhile.
 */
export function poll(round, signal) {
  let asked = true;
  let wake = () => {};
  document.addEventListener("visibilitychange", () => wake(), { signal });

  (async () => {
    while (!signal.aborted) {
      const wasAsked = asked;
      asked = false;
      if (wasAsked || !document.hidden) await round(wasAsked).catch(reportError);
      if (asked) continue;
      await new Promise((resolve) => {
        wake = () => resolve(null);
        setTimeout(wake, interval);
      });
    }
  })();

  return {
    ask() {
      asked = true;
      wake();
    },
  };
}
