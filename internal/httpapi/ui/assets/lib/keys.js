// Keyboard shortcuts. A control declares its own with data-key, so a key does just what a click would, and only where one could.

/** @param {AbortSignal} signal */
export function listenForKeys(signal) {
  let prefix = "";
  /** @param {KeyboardEvent} event */
  function handle(event) {
    const typing = event.target instanceof HTMLElement && event.target.closest("input:not([type=range]), select, dialog");
    if (typing instanceof HTMLElement && event.key === "Escape") typing.blur();
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = prefix + event.key;
    prefix = key === "g" ? "g " : "";
    const by = { j: 1, k: -1 }[key];
    if (by ? step(by) : !event.repeat && press(key)) event.preventDefault();
  }
  addEventListener("keydown", handle, { signal });
}

/**
 * Moves the focus to the next or the previous row.
 * @param {number} by
 */
function step(by) {
  const rows = [...document.querySelectorAll("tbody tr")].filter((row) => row.querySelector("a"));
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const row = rows[at < 0 ? 0 : at + by];
  row?.querySelector("a")?.focus();
  return row !== undefined;
}

/**
 * Works a control in the focused row, or else one that is in no row.
 * @param {string} key
 */
function press(key) {
  const controls = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-key]"))];
  const control = controls.find(
    (c) => c.dataset.key === key && !c.closest("[aria-busy=true]") && (c.closest("tr")?.contains(document.activeElement) ?? true),
  );
  if (control instanceof HTMLInputElement) control.focus();
  else control?.click();
  return control !== undefined;
}
