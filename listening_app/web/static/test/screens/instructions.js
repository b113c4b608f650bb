/** @file The instructions screen. */

import { createDefinitions } from "../ui/choices.js";
import { createActions, createButton, createElement, createMessage, createRichText } from "../ui/dom.js";
import { translateMessage } from "../ui/i18n.js";
import { createManualStartCheckbox } from "../ui/participation.js";
import { showScreen } from "../ui/shell.js";

/** Show the instructions and the choices' definitions. Resolves when `listener` continues. */
export function showInstructions(listener) {
  const { study, choices, practice } = listener.state;
  const keyboardHint = createElement("span.keyboard-hint", translateMessage("keys"), " ");
  return showScreen("instructions", "document", (finishScreen) => [
    createMessage("h1", "instructions_title"),
    createRichText(study.texts.instructions),
    createElement("section.card.stack", createMessage("h2", "meanings"), createDefinitions(choices)),
    createElement("p.small", keyboardHint, translateMessage("menu_note")),
    createManualStartCheckbox(listener),
    createActions(createButton("continue", practice.length ? "start_practice" : "start", finishScreen)),
  ]);
}
