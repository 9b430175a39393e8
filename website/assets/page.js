// The phone's menu, the table of contents, and the buttons that copy code.
(() => {
  const menu = document.getElementById("menu");
  const pages = document.getElementById("pages");
  menu?.addEventListener("click", () => {
    menu.ariaExpanded = String(pages?.classList.toggle("open"));
  });

  const current = pages?.querySelector("[aria-current]");
  if (pages && current instanceof HTMLElement && current.offsetTop + current.offsetHeight > pages.clientHeight) {
    pages.scrollTop = current.offsetTop - pages.clientHeight / 2;
  }

  // Without a column of its own, an open table of contents would push the text out of sight.
  const narrow = matchMedia("(width < 75rem)");
  const foldContents = () => document.querySelector(".contents")?.toggleAttribute("open", !narrow.matches);
  narrow.addEventListener("change", foldContents);
  foldContents();

  const entries = [...document.querySelectorAll(".contents a")];
  function markCurrentHeading() {
    const passed = entries.filter((entry) => {
      const heading = document.getElementById(entry.getAttribute("href")?.slice(1) ?? "");
      return heading && heading.getBoundingClientRect().top < innerHeight / 4;
    });
    for (const entry of entries) {
      entry.ariaCurrent = entry === passed.at(-1) ? "location" : null;
    }
  }
  addEventListener("scroll", markCurrentHeading, { passive: true });

  /**
   * Returns what to type: of a transcript, that is only what follows a prompt.
   * @param {HTMLElement} code
   * @returns {string}
   */
  function typed(code) {
    const text = code.textContent ?? "";
    return code.dataset.lang === "console" ? [...text.matchAll(/^\$ (.*)/gm)].map((line) => line[1]).join("\n") : text;
  }

  // Only a secure context has a clipboard.
  for (const code of isSecureContext ? document.querySelectorAll(".highlight code") : []) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(typed(/** @type {HTMLElement} */ (code)));
      button.textContent = "Copied";
      setTimeout(() => {
        button.textContent = "Copy";
      }, 1500);
    });
    code.closest(".highlight")?.append(button);
  }
})();
