/** @file Element factories. A string always becomes a text node; only `createRichText` parses HTML. */

import { translateMessage } from "./i18n.js";

const ICON_PATHS = {
  play: "M9 6.5v11l9-5.5z",
  replay: "M5 12a7 7 0 1 0 2.3-5.2L5 9m0-4.5V9h4.5",
  sound: "M5 10.5v3M9.7 6v12m4.6-9.5v7M19 11v2",
  ring: "M12 .6a11.4 11.4 0 1 1 0 22.8 11.4 11.4 0 0 1 0-22.8",
  check: "M6 12.5l4 4 8-9",
  pause: "M9.5 7v10m5-10v10",
  headphones: "M5 14v-2a7 7 0 0 1 14 0v2M5 14h2.5v5H5zm14 0h-2.5v5H19z",
  send: "M12 18.5v-13M6.5 11L12 5.5l5.5 5.5",
  info: "M12 11v6m0-10v.01",
  eye: "M3 12s3.2-6 9-6 9 6 9 6-3.2 6-9 6-9-6-9-6zm9-2a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
};

/**
 * Create an element, as in `createElement("p.small", {id: "x"}, "text", child)`.
 * @param {string} selector The tag name and any classes.
 * @param {...*} children Optionally preceded by attributes, of which `on…` are event listeners.
 */
export function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isSvg = tag === "svg" || tag === "path";
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flattenChildren(children));
  return element;
}

/** Flatten nested arrays of `children`, and drop falsy ones. */
export const flattenChildren = (children) => children.flat(Infinity).filter(Boolean);

/** Create an element whose text is `translateMessage(key, values)`. */
export const createMessage = (selector, key, values) => createElement(selector, translateMessage(key, values));

/** Create a button labelled with the message `key`. `action` identifies it in any language; `variant` is its class. */
export const createButton = (action, key, onclick, variant = "primary") =>
  createElement(`button.${variant}`, { type: "button", "data-action": action, onclick }, translateMessage(key));

/** Create a row of `buttons`. */
export const createActions = (...buttons) => createElement("div.actions", buttons);

/** Create a checkbox labelled with the message `name`; `attributes` go to its input. */
export function createCheckbox(name, attributes) {
  const input = createElement("input", { type: "checkbox", name, ...attributes });
  return createElement("label.checkbox", input, createMessage("span", name));
}

/** Create a form field: `input` under the label `text`. */
export const createField = (text, input) => createElement("label.field", createElement("span", text), input);

/** Create a live region for an error message, holding `text` if any. */
export const createErrorMessage = (text) => createElement("p.error-message", { role: "alert" }, text);

/** Create a bar filled to `fraction`, from 0 to 1. */
export function createBar(fraction) {
  const fill = createElement("div");
  fill.style.inlineSize = `${100 * fraction}%`;
  return createElement("div.bar", fill);
}

/** Create a block from `html`, which the server rendered from Markdown with raw HTML escaped. */
export function createRichText(html) {
  const element = Object.assign(createElement("div.rich-text"), { innerHTML: html });
  for (const link of element.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return element;
}

/** Create the SVG icon `name`, a key of ICON_PATHS. */
export function createIcon(name) {
  const path = createElement("path", { d: ICON_PATHS[name], pathLength: 1 });
  return createElement(`svg.icon.${name}`, { viewBox: "0 0 24 24", "aria-hidden": "true" }, path);
}

/** Create the icon `name` on a disc. */
export const createIconBadge = (name) => createElement("div.icon-badge", createIcon(name));

/** Create the visual hint for the keyboard shortcut `key`. */
export const createKeyHint = (key) => createElement("kbd", { "aria-hidden": "true" }, key);

/** Set the text of a live region only if it differs, so that a screen reader does not repeat it. */
export function updateLiveRegion(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
