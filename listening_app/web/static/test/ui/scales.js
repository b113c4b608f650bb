/**
 * @file The controls of rating scales. Each is locked until `unlock()` is called, and is labelled by `#question`.
 * @typedef {object} Scale
 * @property {string} name
 * @property {"steps" | "slider"} kind
 * @property {number} min
 * @property {number} max
 * @property {string} question
 * @property {string} low The label of `min`.
 * @property {string} high The label of `max`.
 * @property {string[]} labels One for each step, or empty.
 */

import { createChoices } from "./choices.js";
import { createActions, createButton, createElement, createMessage } from "./dom.js";
import { translateMessage } from "./i18n.js";

const createEndLabels = ({ low, high }) =>
  createElement("p.end-labels", { "aria-hidden": "true" }, createElement("span", low), createElement("span", high));

/**
 * Create a button for each step of `scale`: a list if each step has a label, otherwise a numbered row.
 * @param {Scale} scale
 * @param {(value: number) => void} onSubmit Called at most once.
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement, unlock: () => void}}
 */
export function createStepScale(scale, onSubmit, signal) {
  const { min, max, low, high, labels } = scale;
  if (labels.length) {
    const options = labels.map((text, index) => ({ value: min + index, text }));
    const choices = createChoices(options, onSubmit, signal);
    return { ...choices, element: createElement("div.step-list", choices.element) };
  }
  const options = Array.from({ length: max - min + 1 }, (_, index) => {
    const value = min + index;
    const endLabel = { [min]: low, [max]: high }[value];
    return { value, text: `${value}`, ariaLabel: endLabel && `${value}: ${endLabel}` };
  });
  const choices = createChoices(options, onSubmit, signal);
  choices.element.setAttribute("aria-describedby", "scale-range");
  return {
    ...choices,
    element: createElement("div.step-row", choices.element, createEndLabels(scale), createRange(scale)),
  };
}

/**
 * Create a slider that has no value, and shows no thumb, until the listener sets one.
 * @param {Scale} scale
 * @param {object} options
 * @param {number} [options.value] Set before a reload.
 * @param {(value: number) => void} options.onInput
 * @param {(value: number) => void} options.onSubmit
 * @returns {{element: HTMLElement, unlock: () => void}}
 */
export function createSlider(scale, { value, onInput, onSubmit }) {
  const { min, max } = scale;
  let isLocked = true;
  const input = createElement("input", {
    type: "range",
    min,
    max,
    "data-focus": true,
    "aria-labelledby": "question",
    "aria-describedby": "scale-range",
    oninput: () => setValue(input.valueAsNumber),
    onkeydown: ({ key }) => key === "Enter" && submitValue(),
  });
  // iOS moves a native slider only by its thumb, and no browser reports a tap on the current value.
  const track = createElement("div.slider-track", input, createElement("div.slider-thumb"));
  track.addEventListener("pointerdown", (event) => {
    if (isLocked || event.button) return;
    event.preventDefault(); // Keeps the focus on `input`.
    track.setPointerCapture(event.pointerId);
    setValueFromPointer(event);
  });
  track.addEventListener(
    "pointermove",
    (event) => track.hasPointerCapture(event.pointerId) && setValueFromPointer(event),
  );
  const hint = createMessage("p.small.slider-hint", "slider_hint");
  const button = createButton("continue", "continue", submitValue);

  function setValueFromPointer({ clientX }) {
    const { left, right, width } = input.getBoundingClientRect();
    const offset = document.documentElement.dir === "rtl" ? right - clientX : clientX - left;
    setValue(Math.round(min + (max - min) * Math.min(1, Math.max(0, offset / width))));
  }

  function setValue(newValue) {
    value = newValue;
    renderValue();
    onInput(value);
  }

  function submitValue() {
    if (value === undefined) input.focus();
    else if (!isLocked) onSubmit(value);
  }

  function renderValue() {
    const isEmpty = value === undefined;
    if (!isEmpty) input.value = value;
    input.setAttribute("aria-valuetext", isEmpty ? translateMessage("no_answer") : value);
    track.style.setProperty("--fraction", (input.valueAsNumber - min) / (max - min));
    element.toggleAttribute("data-empty", isEmpty);
    button.setAttribute("aria-disabled", isEmpty);
  }

  const children = [hint, track, createEndLabels(scale), createRange(scale), createActions(button)];
  const element = createElement("div.slider", { "data-locked": true }, children);
  renderValue();
  const unlock = () => {
    isLocked = false;
    element.removeAttribute("data-locked");
  };
  return { element, unlock };
}

/** Create the description of the ends of a scale for screen readers. */
const createRange = ({ min, max, low, high }) =>
  createElement("p", { id: "scale-range", hidden: true }, translateMessage("scale_range", { min, max, low, high }));
