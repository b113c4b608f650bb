/**
 * @file The participant's code, personal link and consent, and the controls that end their session.
 * @typedef {{listener: Listener, onWithdrawn: () => void, onNextParticipant: () => void}} Session
 */

import { getPersonalLink, IS_LOOPBACK } from "../core/link.js";
import {
  createActions,
  createButton,
  createCheckbox,
  createElement,
  createErrorMessage,
  createField,
  createMessage,
  createRichText,
} from "./dom.js";
import { formatTimestamp, getStudyTitle, translateMessage } from "./i18n.js";
import { closeDialogs, openDialog } from "./shell.js";

/** Create the contact line, if `study` has a contact. */
export const createContact = ({ contact }) => contact && createMessage("p.small", "contact", { contact });

/** Create the notice about synthetic voices, if `study` has them. */
export const createSyntheticNotice = (study) => study.synthetic && createMessage("p.callout", "synthetic");

const createPersonalLinkField = (token) => createCopyField("own-link", "own_link", getPersonalLink(token));

/** Create the code, personal link, Save consent and Withdraw of a Session. A limited token gets no link or Withdraw. */
export function createParticipationPanel(session) {
  const { code, limited, preview, study, token } = session.listener.state;
  const withdrawButton =
    !limited && createButton("withdraw", "withdraw", () => confirmWithdrawal(session), "secondary");
  return createElement(
    "div.stack",
    !preview && createMessage("p", "participant_code", { code }),
    !limited && createPersonalLinkField(token),
    createMessage("p.small", limited ? "limited" : IS_LOOPBACK ? "own_link_note_local" : "own_link_note"),
    createContact(study),
    createActions(
      createButton("save-consent", "save_consent", () => downloadConsent(study, session.listener.state), "secondary"),
      withdrawButton,
    ),
  );
}

/** Open the Menu dialog of a Session. */
export function openMenu(session) {
  const children = [createManualStartCheckbox(session.listener), createParticipationPanel(session)];
  openDialog("menu", "participation", children, createNextParticipantAction(session, "secondary"));
}

/** Create the checkbox that turns off autoplay for `listener`. */
export function createManualStartCheckbox(listener) {
  const setting = listener.getLocalState("manual");
  return createCheckbox("manual", { checked: setting.get(), onchange: ({ target }) => setting.set(target.checked) });
}

/** Create "Next participant" for a Session, with the CSS class `variant`, if the study has `shared_computer`. */
export function createNextParticipantAction(session, variant) {
  const button = createButton("next-participant", "next_participant", () => confirmNextParticipant(session), variant);
  return session.listener.study.shared_computer && createActions(button);
}

/** Create the completion code and the link to the recruiter from `state.completion`; empty if it has neither. */
export function createCompletion(completion) {
  const { code, url } = completion ?? {};
  const link = createElement("a.button.primary", { href: url, rel: "noreferrer" }, translateMessage("completion_link"));
  return [
    code && createCopyField("completion-code", "completion_code", code),
    /^https?:/i.test(url) && createActions(link),
  ].filter(Boolean);
}

function confirmNextParticipant({ listener, onNextParticipant }) {
  const { complete, completion, limited, preview, token } = listener.state;
  openDialog(
    "next",
    complete || preview ? "next_finished_title" : "next_title",
    createMessage("p", preview ? "next_preview_warning" : complete ? "next_finished_warning" : "next_warning"),
    !preview && [createCompletion(completion), !limited && createPersonalLinkField(token)],
    createConfirmActions("next_participant", onNextParticipant, "primary"),
  );
}

function confirmWithdrawal({ listener, onWithdrawn }) {
  const errorMessage = createErrorMessage();
  const onFailure = () => errorMessage.replaceChildren(translateMessage("withdraw_failed"));
  const onConfirm = () => listener.withdrawConsent().then(() => listener.signal.aborted || onWithdrawn(), onFailure);
  const actions = createConfirmActions("withdraw_confirm", onConfirm, "danger");
  openDialog("withdraw", "withdraw_title", createMessage("p", "withdraw_warning"), errorMessage, actions);
}

const createConfirmActions = (key, onConfirm, variant) =>
  createActions(
    createButton("cancel", "cancel", closeDialogs, "secondary"),
    createButton("confirm", key, onConfirm, variant),
  );

function createCopyField(name, labelKey, value) {
  const input = createElement("input", { name, value, readonly: true, dir: "ltr", autocomplete: "off" });
  const copyValue = ({ currentTarget }) => {
    input.select();
    // navigator.clipboard is unavailable on plain HTTP.
    if (document.execCommand("copy")) currentTarget.textContent = translateMessage("copied");
  };
  const field = createField(translateMessage(labelKey), input);
  return createElement("div.copy-field", field, createButton("copy", "copy", copyValue, "secondary"));
}

/** Download the consent text of `study` as HTML; with a listener's `state`, also their code and time of consent. */
export function downloadConsent(study, state) {
  // On a shared computer the next participant could open the file.
  const href = state && !state.limited && !study.shared_computer && getPersonalLink(state.token);
  const head = [createElement("meta", { charset: "utf-8" }), createElement("title", getStudyTitle())];
  const body = createElement(
    "body",
    [createElement("h1", getStudyTitle()), createRichText(study.texts.consent), createContact(study)],
    state && createMessage("p", "consented", { code: state.code, date: formatTimestamp(state.consented_at) }),
    href && createElement("p", `${translateMessage("own_link")}: `, createElement("a", { href }, href)),
  );
  const attributes = { lang: document.documentElement.lang, dir: study.direction };
  const html = createElement("html", attributes, createElement("head", head), body);
  const file = new Blob(["<!doctype html>", html.outerHTML], { type: "text/html" });
  createElement("a", { href: URL.createObjectURL(file), download: "consent.html" }).click();
}
