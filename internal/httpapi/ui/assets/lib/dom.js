// Pages describe their elements afresh on each draw, and this brings the
// document into line. Elements that stay keep their focus, selection and scroll.
// A string only ever becomes a text node or an attribute's value.

const svgTags = new Set(["svg", "path"]);

/** @type {WeakMap<Node, VNode>} What each element was last drawn from. */
const sources = new WeakMap();

/**
 * Describes an element.
 * @param {string} selector A tag with any classes, such as "p.faint".
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {VNode}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const className = [...classes, attributes.class].filter(Boolean).join(" ") || undefined;
  return { tag, attributes: { ...attributes, class: className }, children: flatten(children) };
}

/**
 * @param {Child} child
 * @returns {(VNode | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * Makes an element's content match.
 * @param {Element} parent
 * @param {Child} content
 */
export function render(parent, content) {
  const focused = document.activeElement;
  patchChildren(parent, flatten(content));
  // Moving an element takes its focus away.
  if (focused instanceof HTMLElement && focused.isConnected && document.activeElement === document.body) {
    focused.focus({ preventScroll: true });
  }
}

/** @param {VNode | string | undefined} source */
function identity(source) {
  return typeof source === "object" ? `${source.tag} ${source.attributes.key ?? ""}` : "";
}

/**
 * @param {Element} parent
 * @param {(VNode | string)[]} children
 */
function patchChildren(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const id = identity(sources.get(node));
    if (!spare.get(id)?.push(node)) spare.set(id, [node]);
  }
  const pairs = children.map((child) => ({ child, node: spare.get(identity(child))?.shift() ?? create(child) }));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const { child, node } of pairs) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof child === "object") patch(/** @type {HTMLElement} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
  }
}

/** @param {VNode | string} source */
function create(source) {
  if (typeof source === "string") return document.createTextNode(source);
  return svgTags.has(source.tag) ? document.createElementNS("http://www.w3.org/2000/svg", source.tag) : document.createElement(source.tag);
}

/**
 * @param {HTMLElement} element
 * @param {VNode} source
 */
function patch(element, source) {
  const before = sources.get(element)?.attributes ?? {};
  const after = source.attributes;
  sources.set(element, source);
  patchChildren(element, source.children);
  for (const name of Object.keys({ ...before, ...after })) {
    if (before[name] !== after[name] && !["key", "style", "drawn"].includes(name)) setAttribute(element, name, after[name]);
  }
  // The security policy allows styles to be set this way, and not as an attribute.
  for (const name of Object.keys({ ...before.style, ...after.style })) element.style.setProperty(name, after.style?.[name] ?? null);
  after.drawn?.(element);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setAttribute(element, name, value) {
  if (name.startsWith("on") || name === "value") Reflect.set(element, name, value ?? "");
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/**
 * Turns a function of a control's value into a handler of its events.
 * @param {(value: string) => void} handle
 * @returns {(event: Event) => void}
 */
export function withValue(handle) {
  return (event) => handle(/** @type {HTMLInputElement} */ (event.target).value);
}
