/** @file The consent screen, with the language switch. */

import {
  createActions,
  createButton,
  createCheckbox,
  createElement,
  createErrorMessage,
  createMessage,
  createRichText,
} from "../ui/dom.js";
import { getStudyTitle, translateMessage } from "../ui/i18n.js";
import { createContact, createSyntheticNotice, downloadConsent } from "../ui/participation.js";
import { showScreen } from "../ui/shell.js";

/**
 * Ask for consent and for confirmation of being an adult.
 * @param {object} study
 * @param {object} options
 * @param {boolean} options.hasTextChanged The server rejected consent to an earlier version.
 * @param {string} [options.recruiterId] Shown on a shared computer, where it may be someone else's.
 * @param {() => void} options.onNextParticipant Called if it is.
 * @returns {Promise<{agreed: boolean} | {language: string}>} The decision, or another language to show.
 */
export function showConsent(study, { hasTextChanged, recruiterId, onNextParticipant }) {
  return showScreen("consent", "document", (finishScreen) => {
    const errorMessage = createErrorMessage();
    const adultCheckbox = createCheckbox("adult", { onchange: () => errorMessage.replaceChildren() });
    const onAgree = () => {
      if (adultCheckbox.control.checked) return finishScreen({ agreed: true });
      errorMessage.textContent = translateMessage("adult_needed");
      adultCheckbox.control.focus();
    };
    const onDecline = () => finishScreen({ agreed: false });
    const actions = createActions(
      createButton("agree", "agree", onAgree),
      createButton("decline", "decline", onDecline, "secondary"),
    );
    const identity = recruiterId && study.shared_computer && createRecruiterIdentity(recruiterId, onNextParticipant);
    const saveButton = createButton("save-consent", "save_consent", () => downloadConsent(study), "text-button");
    return [
      study.languages.length > 1 && createLanguageSwitch(study, (language) => finishScreen({ language })),
      createElement("h1", { dir: "auto" }, getStudyTitle()),
      hasTextChanged && createErrorMessage(translateMessage("consent_changed")),
      createSyntheticNotice(study),
      createRichText(study.texts.consent),
      createContact(study),
      createElement("div.card.stack", identity, adultCheckbox, errorMessage, actions),
      createElement("p", saveButton),
    ];
  });
}

const createRecruiterIdentity = (id, onReject) =>
  createElement(
    "div",
    createMessage("p.small", "recruiter_id", { id }),
    createButton("not-me", "not_me", onReject, "text-button"),
  );

function createLanguageSwitch(study, onSelect) {
  const buttons = study.languages.map(({ code, name }) => {
    const attributes = { type: "button", lang: code, "aria-pressed": `${code === study.language}` };
    return createElement("button", { ...attributes, onclick: () => onSelect(code) }, name);
  });
  return createElement("div.languages", { role: "group", "aria-label": translateMessage("language") }, buttons);
}
