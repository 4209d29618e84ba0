// Builds elements. Strings always become text nodes, and are never parsed as markup.

import { afterPress } from "./clicks.js";

/**
 * Creates an element from a tag such as "p.quiet", optional attributes, and children. Children that
 * are null or false are left out.
 */
export function h(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  element.append(...dropEmpty(rest));
  for (const [key, value] of Object.entries(properties)) {
    if (value == null || value === false) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (key === "value") element.value = value;
    else element.setAttribute(key, value === true ? "" : value);
  }
  return element;
}

/** Replaces the children. The focus passes to the new element that has the same `data-key`. */
export function fill(parent, ...children) {
  function replace() {
    const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
    parent.replaceChildren(...dropEmpty(children));
    const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (successor) successor.focus({ preventScroll: true });
  }
  if (parent.isConnected) afterPress(parent, replace);
  else replace();
}

function dropEmpty(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}
