// Views describe what they show, and `render` changes only the nodes that differ. So a refresh leaves the
// focus, selected text and scrolled tables alone. Strings become text nodes, never markup.

/**
 * Describe an element, as in element("a.id", { href }, "text"). Lists of children are flattened, and false
 * or empty ones left out. An attribute that is a function handles the event of that name, except `after`:
 * it is given the node after each render. An element with no children of ours may be filled by other code.
 */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, attributes: { class: classes.join(" ") || null, ...attributes }, children: flat(children) };
}

const flat = (children) => children.flat(Infinity).filter(Boolean);
const described = new WeakMap();
const identity = (item) => (item.tag ? `${item.tag} ${item.attributes.id ?? item.attributes.class}` : "text");

export function render(parent, children) {
  const callbacks = [];
  patchChildren(parent, flat(children), callbacks);
  for (const callback of callbacks) callback();
}

function patchChildren(parent, items, callbacks) {
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const key = described.has(node) && identity(described.get(node));
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(node);
  }
  const create = ({ tag }) => (tag ? document.createElement(tag) : new Text());
  const nodes = items.map((item) => spare.get(identity(item))?.pop() ?? create(item));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, place) => {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    patch(node, items[place], callbacks);
  });
}

function patch(node, item, callbacks) {
  const before = described.get(node);
  described.set(node, item);
  if (!item.tag) {
    if (before !== item) node.data = item;
    return;
  }
  if (item.children.length || before?.children.length) patchChildren(node, item.children, callbacks);
  for (const name of Object.keys({ ...before?.attributes, ...item.attributes })) {
    const [old, value] = [before?.attributes[name], item.attributes[name]];
    if (name === "after") value && callbacks.push(() => value(node));
    else if (typeof (value ?? old) === "function") node[`on${name}`] = value;
    else if (name === "value" || name === "checked") setControl(node, name, old, value);
    else if (value == null) node.removeAttribute(name);
    else if (value !== old) node.setAttribute(name, value);
  }
}

/** A control that the reader is using keeps what they put in it, until its description changes. */
function setControl(node, name, old, value) {
  if (node[name] !== value && (value !== old || node !== document.activeElement)) node[name] = value;
}

/** Draw the page again, after a change that the reader made. */
export const redraw = () => dispatchEvent(new Event("redraw"));

export function download(filename, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
