/**
 * @file The response buttons and their definitions.
 * @typedef {{value: string | number, text: string, ariaLabel?: string}} Option
 */

import { createElement, createKeyHint } from "./dom.js";
import { getDefinition, getLabel } from "./i18n.js";
import { addShortcut } from "./shell.js";

export const UNDECIDED = "undecided";
const SHORTCUT_KEYS = "123456789ABCDEFGHIJKLMNOPQSTUVWXYZ"; // R is the player's.
const MAX_REGULAR_CHOICES = 8;

/** Return an Option for each of the response `codes`. */
export const getEmotionOptions = (codes) => codes.map((value) => ({ value, text: getLabel(value) }));

/**
 * Create a group of response buttons, locked until `unlock()` is called.
 * @param {Option[]} options
 * @param {(value: string | number) => void} onSelect Called at most once.
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement, unlock: () => void}}
 */
export function createChoices(options, onSelect, signal) {
  let isLocked = true;
  let wasLockedAtPointerDown = false;

  function createChoice({ value, text, ariaLabel }, key) {
    const attributes = { type: "button", "data-choice": value, "aria-keyshortcuts": key, "aria-label": ariaLabel };
    const button = createElement(
      "button.choice",
      attributes,
      key && key !== text && createKeyHint(key),
      createElement("span", text),
    );
    const selectChoice = () => {
      if (isLocked || signal.aborted) return;
      setLocked(true);
      button.classList.add("selected");
      onSelect(value);
    };
    button.addEventListener("pointerdown", () => (wasLockedAtPointerDown = isLocked));
    button.addEventListener("click", (event) => (event.detail && wasLockedAtPointerDown) || selectChoice());
    if (key) addShortcut(key, selectChoice, signal);
    return button;
  }

  const undecided = options.find(({ value }) => value === UNDECIDED);
  const buttons = options
    .filter((option) => option !== undecided)
    .map((option, index) => createChoice(option, SHORTCUT_KEYS[index]));
  const element = createElement(
    "div.choices",
    { role: "group", "aria-labelledby": "question", "data-compact": buttons.length > MAX_REGULAR_CHOICES },
    createElement("div.choice-grid", { "data-count": buttons.length }, buttons),
    undecided && createElement("div.undecided-row", createChoice(undecided, "0")),
  );

  function setLocked(value) {
    isLocked = value;
    for (const button of element.querySelectorAll("button")) button.setAttribute("aria-disabled", isLocked);
  }
  setLocked(true);
  return { element, unlock: () => signal.aborted || setLocked(false) };
}

/** Create a `<div>` for a `<dl>`, holding `term` and `description`. */
export const createTerm = (term, description) =>
  createElement("div", createElement("dt", term), createElement("dd", description));

/** Create the list of the labels and definitions of the response `codes`. */
export function createDefinitions(codes) {
  const terms = codes.map((code) => createTerm(getLabel(code), getDefinition(code)));
  return createElement("dl.definitions", terms);
}
