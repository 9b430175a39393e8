// A page changes under the pointer. This drops the clicks that were meant for what was there before.

/** How long a double click takes, or a hand to notice a change, in milliseconds. */
const reflex = 500;

let pointer = { x: -1, y: -1 };
/** Clicks near this point are dropped until then. */
let guarded = { x: -1, y: -1, until: 0 };

/** @param {AbortSignal} signal */
export function guardClicks(signal) {
  /** @param {MouseEvent} event */
  function check(event) {
    // A click made with a key has no count.
    if (event.detail === 0 || !(/** @type {Element} */ (event.target).closest("main :is(a, button), dialog button"))) return;
    const near = Math.hypot(event.clientX - guarded.x, event.clientY - guarded.y) < 8;
    if (event.detail > 1 || (near && event.timeStamp < guarded.until)) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else {
      guarded = { x: event.clientX, y: event.clientY, until: event.timeStamp + reflex };
    }
  }
  /** @param {PointerEvent} event */
  function track(event) {
    pointer = { x: event.clientX, y: event.clientY };
  }
  addEventListener("click", check, { capture: true, signal });
  addEventListener("pointermove", track, { signal });
}

function actionUnderPointer() {
  return document.elementFromPoint(pointer.x, pointer.y)?.closest("main button")?.getAttribute("aria-label");
}

/**
 * Makes a change to the page, and notes whether it has brought another action under the pointer.
 * @param {() => void} change
 */
export function underPointer(change) {
  const before = actionUnderPointer();
  change();
  const after = actionUnderPointer();
  if (after && after !== before) guarded = { ...pointer, until: performance.now() + reflex };
}
