// Builds elements. Strings only ever become text, so nothing that a user wrote can become markup.

const PROPERTIES = new Set(["value", "checked", "selected", "indeterminate"]);
const ADDRESSES = new Set(["href", "src", "action", "formaction", "poster"]);

/**
 * h("button.btn.primary", { onclick, title }, "Save", child, [more])
 *
 * The attributes may be left out. `class` is a string or a list, `style` and `dataset` are
 * objects, and `on…` are listeners. null, undefined and false add nothing.
 */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag || "div"), selector, rest);
}

/** As `h`, for SVG. */
export function svg(selector, ...rest) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  return build(create, selector, rest);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

const filledWith = new WeakMap();

/** Fills `element` only when `facts` have changed, so that a button in it keeps the focus. */
export function refill(element, facts, children) {
  const now = JSON.stringify(facts);
  if (filledWith.get(element) !== now) fill(element, children());
  filledWith.set(element, now);
}

/** Leaves the same text alone, so that a screen reader does not say it again. */
export function setText(element, text) {
  const wanted = String(text ?? "");
  if (element.textContent !== wanted) element.textContent = wanted;
}

export const $ = (selector, root = document) => root.querySelector(selector);

/** Whether a key event belongs to a field, and so is no shortcut. */
export function isTyping(event) {
  return Boolean(event.target.closest?.("input, textarea, select, [contenteditable]"));
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  // Children first, so that a select can take its value.
  element.append(...nodes(rest));
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  return element;
}

function nodes(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

function set(element, name, value) {
  if (value == null) return;
  if (name.startsWith("aria-")) element.setAttribute(name, value);
  else if (value === false) return;
  else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "class") element.classList.add(...words(value));
  else if (name === "dataset") Object.assign(element.dataset, value);
  else if (name === "style") setStyle(element, value);
  else if (PROPERTIES.has(name)) element[name] = value;
  else if (ADDRESSES.has(name) && new URL(value, location).origin !== location.origin) {
    throw new Error(`${name} must stay on this server`);
  } else element.setAttribute(name, value === true ? "" : value);
}

function words(value) {
  return [value].flat().filter(Boolean).join(" ").split(/\s+/).filter(Boolean);
}

// The content security policy forbids the style attribute, and allows this.
function setStyle(element, style) {
  for (const [key, value] of Object.entries(style)) {
    if (key.includes("-")) element.style.setProperty(key, value);
    else element.style[key] = value;
  }
}
