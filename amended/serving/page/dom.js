// Building the document. Text reaches it only as text nodes, never as markup.

export const $ = (selector, root = document) => root.querySelector(selector);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** `element("a.quiet", { href }, "text")`. The properties are optional; falsy children are left out. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) assign(node, children.shift());
  node.append(...present(children));
  return node;
}

/** Set properties, and the attributes that are not properties. */
export function assign(node, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (name in node) node[name] = value ?? "";
    else if (value == null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  return node;
}

/** Replace a node's children. Focus goes to the new control with the same `data-focus`, if any. */
export function redraw(parent, ...children) {
  const name = parent.contains(document.activeElement) && document.activeElement.dataset.focus;
  parent.replaceChildren(...present(children));
  if (name) $(`[data-focus="${CSS.escape(name)}"]`, parent)?.focus({ preventScroll: true });
}

export function button(name, text, onclick, properties = {}) {
  return element(`button${name}`, { type: "button", onclick, ...properties }, text);
}

const DOUBLE_CLICK = { milliseconds: 500, pixels: 24 };

/**
 * A button in `root` may put something else under the pointer, so the second half of a double click
 * or tap on one is dropped, wherever it lands.
 */
export function ignoreSecondClicks(root) {
  let first;
  function drop(event) {
    const isSecond =
      first &&
      event.detail > 0 && // A key's click has no count.
      event.timeStamp - first.timeStamp < DOUBLE_CLICK.milliseconds &&
      Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < DOUBLE_CLICK.pixels;
    if (isSecond) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.type === "click") {
      first = event.detail > 0 && root.contains(event.target.closest("button:not(.pick *)")) && event;
    }
  }
  for (const type of ["mousedown", "click"]) addEventListener(type, drop, { capture: true });
  for (const type of ["keydown", "input"]) addEventListener(type, () => (first = null));
}

export const link = (href, ...children) => element("a", { href }, ...children);

/** A control with its label above it. */
export function field(label, control) {
  return element("label.field", element("span", label), control);
}

/** A form that stays on the page. Enter sends it from a `textarea.single` too. */
export function form(name, send, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    send();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (event.target.matches("textarea.single")) onsubmit(event);
  };
  return element(`form${name}`, { onsubmit, onkeydown }, ...children);
}
