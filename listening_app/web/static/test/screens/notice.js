/** @file A screen with a short message and at most one button. */

import { createActions, createButton, createIconBadge, createMessage } from "../ui/dom.js";
import { showScreen } from "../ui/shell.js";

/**
 * Show the messages `${name}_title` and `name`. Resolves when the button is clicked.
 * @param {string} name
 * @param {object} [options]
 * @param {object} [options.values] For the message's placeholders.
 * @param {string} [options.icon]
 * @param {string} [options.buttonKey] The button's message; no button if falsy.
 * @param {*} [options.footer] Further children.
 */
export function showNotice(name, { values, icon = "info", buttonKey, footer } = {}) {
  return showScreen(name, "notice", (finishScreen) => [
    createIconBadge(icon),
    createMessage("h1", `${name}_title`),
    createMessage("p", name, values),
    buttonKey && createActions(createButton("continue", buttonKey, finishScreen)),
    footer,
  ]);
}
