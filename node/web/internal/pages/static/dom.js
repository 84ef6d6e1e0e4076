// Pages describe what they show with h, and render makes the document agree. Strings
// only ever become text nodes, so a name or a line of chat cannot be markup; and what
// has not changed is not touched, so focus and selection outlast an update.

/**
 * @typedef {Record<string, any>} Props Attributes, but for `key`, which names an item
 *   of a list; `vars`, which are CSS variables; `holds`, an element that others draw; and
 *   handlers, such as `onclick`. While the
 *   mouse is over a list with `data-steady`, its items keep their places.
 * @typedef {{tag: string, props: Props, children: Child[]}} View
 * @typedef {View | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 */

import { isPointedAt } from "./pointer.js";

const svgTags = new Set(["svg", "path", "rect", "circle"]);

/** @type {WeakMap<Node, {id: string, view: View | string, props: Props}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in "span.chip.bad".
 * @param {Props | null} [props]
 * @param {...Child} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function render(parent, ...children) {
  let wanted = flatten(children, "", new Map());
  if (parent.hasAttribute("data-steady") && isPointedAt(parent)) wanted = inOldPlaces(parent, wanted);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = drawn.get(node)?.id;
    if (id !== undefined && wanted.has(id)) kept.set(id, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [id, view] of wanted) {
    const node = kept.get(id) ?? create(view);
    if (typeof view !== "string") update(/** @type {HTMLElement} */ (node), view);
    else if (node.nodeValue !== view) node.nodeValue = view;
    drawn.set(node, { id, view, props: typeof view === "string" ? {} : view.props });
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Puts new items last, and keeps those that have gone, marked so.
 * @param {Element} parent
 * @param {Map<string, View | string>} wanted
 */
function inOldPlaces(parent, wanted) {
  /** @type {Map<string, View | string>} */
  const old = new Map();
  for (const { id, view } of [...parent.childNodes].flatMap((node) => drawn.get(node) ?? [])) {
    old.set(id, typeof view === "string" ? view : { ...view, props: { ...view.props, "data-gone": true } });
  }
  return new Map([...old, ...wanted]);
}

/**
 * Names each child by its place, so that one which comes or goes does not disturb the rest.
 * @param {Child[]} children
 * @param {string} path
 * @param {Map<string, View | string>} into
 */
function flatten(children, path, into) {
  children.forEach((child, i) => {
    if (Array.isArray(child)) flatten(child, `${path}${i}.`, into);
    else if (typeof child === "string" || typeof child === "number") into.set(`${path}${i}`, String(child));
    else if (child) into.set(`${path}${child.tag} ${child.props.key === undefined ? i : `=${child.props.key}`}`, child);
  });
  return into;
}

/** @param {View | string} view */
function create(view) {
  if (typeof view === "string") return document.createTextNode(view);
  return svgTags.has(view.tag) ? document.createElementNS("http://www.w3.org/2000/svg", view.tag) : document.createElement(view.tag);
}

/**
 * @param {HTMLElement} element
 * @param {View} view
 */
function update(element, { props, children }) {
  const old = drawn.get(element)?.props ?? {};
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (name === "key" || name === "holds" || value === old[name]) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (name === "vars") for (const key in value) element.style.setProperty(`--${key}`, value[key]);
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (!props.holds) render(element, ...children);
  else if (props.holds.parentNode !== element) element.replaceChildren(props.holds);
}
