// Searches the manual in the browser. The index has an entry for each heading, and loads when it is first needed.
(() => {
  /**
   * terms has the names that the section's tables define.
   * @typedef {{page: string, heading: string, path: string, terms: string, text: string}} Entry
   */

  const maxResults = 12;
  const input = /** @type {HTMLInputElement} */ (document.getElementById("query"));
  const results = /** @type {HTMLElement} */ (document.getElementById("results"));
  const indexURL = /** @type {HTMLAnchorElement} */ (document.getElementById("index")).href;

  /** @type {Promise<Entry[]> | undefined} */
  let index;

  /** @returns {Promise<Entry[]>} */
  function loadIndex() {
    index ??= new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: indexURL });
      script.addEventListener("load", () => resolve(Reflect.get(window, "searchIndex")));
      script.addEventListener("error", () => {
        index = undefined;
        reject(new Error("The search index did not load."));
      });
      document.head.append(script);
    });
    return index;
  }

  /**
   * Scores an entry, with 0 unless it has every word. Titles and definitions count most, and repeats little.
   * @param {Entry} entry
   * @param {string[]} words
   * @returns {number}
   */
  function score(entry, words) {
    const [page = "", heading = "", text = ""] = [entry.page, entry.heading || entry.page, entry.text].map((part) => part.toLowerCase());
    const terms = entry.terms.toLowerCase().split(" ");
    const phrase = words.join(" ");
    let total = (heading.endsWith(phrase) ? 8 : 0) + (text.includes(phrase) ? 3 : 0);
    for (const word of words) {
      const named = (heading.includes(word) ? 6 : 0) + (page.includes(word) ? 2 : 0) + (terms.includes(word) ? 4 : 0);
      const points = named + Math.log2(text.split(word).length);
      if (points === 0) {
        return 0;
      }
      total += points;
    }
    return total;
  }

  /**
   * Returns the text around the first of the words that it has, with the words marked.
   * @param {string} text
   * @param {string[]} words
   * @returns {(Node | string)[]}
   */
  function excerpt(text, words) {
    const any = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
    const start = text.lastIndexOf(" ", text.search(any) - 50) + 1;
    const end = start + 170;
    const around = (start > 0 ? "… " : "") + text.slice(start, end) + (end < text.length ? " …" : "");
    return around.split(any).map((part, i) => (i % 2 ? element("mark", part) : part));
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag
   * @param {(Node | string)[]} children
   * @returns {HTMLElementTagNameMap[Tag]}
   */
  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  /**
   * @param {Entry[]} entries
   * @param {string[]} words
   * @returns {HTMLElement[]}
   */
  function find(entries, words) {
    const found = entries
      .map((entry) => ({ entry, points: score(entry, words) }))
      .filter(({ points }) => points > 0)
      .sort((a, b) => b.points - a.points)
      .slice(0, maxResults)
      .map(({ entry }, i) => {
        const title = element("strong", entry.heading ? `${entry.page} › ${entry.heading}` : entry.page);
        const link = element("a", title, element("small", ...excerpt(entry.text, words)));
        return Object.assign(link, { href: new URL(entry.path, indexURL).href, id: `result-${i}`, role: "option", tabIndex: -1 });
      });
    return found.length > 0 ? found : [element("p", "No section has all of those words.")];
  }

  /** @param {boolean} open */
  function show(open) {
    results.hidden = !open;
    input.ariaExpanded = String(open);
  }

  /** @param {number} step */
  function moveSelection(step) {
    const links = [...results.querySelectorAll("a")];
    const next = links.at((links.findIndex((link) => link.ariaSelected === "true") + step) % links.length);
    for (const link of links) {
      link.ariaSelected = String(link === next);
    }
    input.setAttribute("aria-activedescendant", next?.id ?? "");
    next?.scrollIntoView({ block: "nearest" });
  }

  async function search() {
    try {
      const entries = await loadIndex();
      const words = input.value.toLowerCase().match(/\S+/g) ?? [];
      results.replaceChildren(...(words.length > 0 ? find(entries, words) : []));
    } catch (error) {
      results.replaceChildren(element("p", /** @type {Error} */ (error).message));
    }
    show(results.hasChildNodes());
    moveSelection(1);
  }

  input.addEventListener("focus", search);
  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      moveSelection(event.key === "ArrowDown" ? 1 : -1);
    } else if (event.key === "Enter") {
      /** @type {HTMLElement | null} */ (results.querySelector('[aria-selected="true"]'))?.click();
    } else if (event.key === "Escape" || event.key === "Tab") {
      show(false);
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== input) {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });
  document.addEventListener("click", (event) => {
    if (event.target !== input) {
      show(false);
    }
  });
})();
