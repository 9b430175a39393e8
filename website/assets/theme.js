// Light and dark. This runs before the page is drawn, so that it never flashes in the other.
(() => {
  const root = document.documentElement;

  /** @param {(storage: Storage) => void} use */
  function withStorage(use) {
    try {
      use(localStorage);
    } catch {
      // A browser may forbid storage. The choice then lasts for this page.
    }
  }

  withStorage((storage) => {
    root.dataset.theme = storage.getItem("theme") ?? "";
  });

  document.addEventListener("DOMContentLoaded", () => {
    document.getElementById("theme")?.addEventListener("click", () => {
      const current = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
      const next = current === "dark" ? "light" : "dark";
      root.dataset.theme = next;
      withStorage((storage) => storage.setItem("theme", next));
    });
  });
})();
