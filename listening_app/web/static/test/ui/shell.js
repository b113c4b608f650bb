/** @file The page shell: the current screen, the header, dialogs, keyboard shortcuts and the connection status. */

import { pendingRetries } from "../core/api.js";
import { playbackState } from "../core/audio.js";
import { outbox } from "../core/outbox.js";
import { createButton, createElement, createMessage, flattenChildren, updateLiveRegion } from "./dom.js";
import { getStudyTitle, setLanguage, translateMessage } from "./i18n.js";

const DOUBLE_CLICK_MS = 600;
const main = document.querySelector("main");
const updateElement = (id, properties) => Object.assign(document.getElementById(id), properties);

let currentScreen = new AbortController();
let screenShownAt = 0;

/**
 * Replace the screen, and focus its `[data-focus]` element or else its heading.
 * @param {string} name Becomes `data-screen`.
 * @param {string} layout The CSS classes of `<main>`.
 * @param {(finish: Function, signal: AbortSignal) => *} render Returns the children. `signal` aborts when the
 *   screen is finished or replaced.
 * @returns {Promise} The argument of `finish`. Never settles if the screen is replaced first.
 */
export function showScreen(name, layout, render) {
  currentScreen.abort();
  const screen = new AbortController();
  currentScreen = screen;
  return new Promise((resolve) => {
    const finishScreen = (result) => {
      if (screen.signal.aborted) return;
      screen.abort();
      main.dataset.done = true;
      resolve(result);
    };
    main.replaceChildren(...flattenChildren([render(finishScreen, screen.signal)]));
    main.className = layout;
    main.dataset.screen = name;
    delete main.dataset.done;
    announceText("");
    screenShownAt = performance.now();
    scrollTo(0, 0);
    const target = main.querySelector("[data-focus]") ?? Object.assign(main.querySelector("h1"), { tabIndex: -1 });
    target.focus({ preventScroll: true });
  });
}

/** Apply the language of `study` and render the header. The Menu button shows only with `onMenuClick`. */
export function renderHeader(study, isPreview, onMenuClick = null) {
  setLanguage(study);
  document.title = getStudyTitle();
  updateElement("title", { textContent: getStudyTitle() });
  updateElement("preview", { hidden: !isPreview, textContent: translateMessage("preview") });
  updateElement("synthetic", { hidden: !study.synthetic, textContent: translateMessage("synthetic_tag") });
  updateElement("menu", { hidden: !onMenuClick, onclick: onMenuClick, textContent: translateMessage("menu") });
  renderConnectionStatus();
}

/** Remove everything that belongs to a participant, and show the loading screen. */
export function resetPage() {
  closeDialogs();
  updateElement("menu", { hidden: true, onclick: null });
  const children = [
    createElement("h1.visually-hidden", document.title),
    createMessage("p.loading-message", "one_moment"),
  ];
  showScreen("loading", "notice", () => children);
}

/** Call `onPress` when `key`, a digit or a capital letter, is pressed on any keyboard layout, until `signal` aborts. */
export function addShortcut(key, onPress, signal) {
  const onKeyDown = (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || isDialogOpen()) return;
    const pressedKey = /^[a-z0-9]$/i.test(event.key)
      ? event.key.toUpperCase()
      : /^(?:Digit|Key)(.)$/.exec(event.code)?.[1];
    if (pressedKey !== key) return;
    event.preventDefault();
    onPress();
  };
  addEventListener("keydown", onKeyDown, { signal });
}

/** Return whether a modal dialog is open. */
export const isDialogOpen = () => Boolean(document.querySelector("dialog[open]"));

/** Replace any dialog with the modal dialog `name`, holding the heading `titleKey` and `children`. */
export function openDialog(name, titleKey, ...children) {
  closeDialogs();
  const title = createElement("h2", { id: `${name}-title` }, translateMessage(titleKey));
  const header = createElement("div.dialog-header", title, createButton("close", "close", closeDialogs, "text-button"));
  const attributes = { "data-dialog": name, "aria-labelledby": title.id, onclose: ({ target }) => target.remove() };
  document.body.appendChild(createElement("dialog", attributes, header, children)).showModal();
}

/** Close and remove all dialogs. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.close();
    dialog.remove();
  }
}

/** Have a screen reader say `text`. */
export const announceText = (text) => updateElement("announcement", { textContent: text });

function renderConnectionStatus() {
  if (playbackState.active) return; // A screen reader would speak during the clip.
  const count = outbox.stalledCount;
  const text = count || pendingRetries.count ? translateMessage(count ? "unsent" : "connecting", { count }) : "";
  updateLiveRegion(document.getElementById("connection"), text);
}

outbox.addEventListener("change", renderConnectionStatus);
pendingRetries.addEventListener("change", renderConnectionStatus);
playbackState.addEventListener("stop", renderConnectionStatus);
addEventListener("beforeunload", (event) => outbox.stalledCount && event.preventDefault());

/** Keep the second click of a double click, or a repeating Enter, from activating a button on the next screen. */
function suppressRepeatedInput(event) {
  const isDoubleClick =
    event.type === "click" && event.detail > 1 && performance.now() - screenShownAt < DOUBLE_CLICK_MS;
  if (!isDoubleClick && !(event.repeat && event.key === "Enter")) return;
  event.preventDefault();
  event.stopPropagation();
}
for (const type of ["click", "keydown"]) addEventListener(type, suppressRepeatedInput, true);
