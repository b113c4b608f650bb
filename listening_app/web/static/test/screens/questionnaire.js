/** @file The questionnaire. Its answers are stored once, so only its button submits it. */

import { createActions, createButton, createElement, createField, createMessage } from "../ui/dom.js";
import { translateMessage } from "../ui/i18n.js";
import { showScreen } from "../ui/shell.js";

/**
 * Show `questions`, each `{id, label, kind, required, options, min, max, max_length}`.
 * @returns {Promise<{answers: Object<string, string>}>} By question id; "" for a blank answer.
 */
export function showQuestionnaire(questions) {
  return showScreen("questionnaire", "document", (finishScreen) => {
    const submitForm = ({ target: { form } }) => {
      const formData = new FormData(form);
      const answers = Object.fromEntries(questions.map(({ id }) => [id, (formData.get(id) ?? "").trim()]));
      for (const question of questions) {
        form
          .querySelector(`[name="${question.id}"]`)
          .setCustomValidity(getValidationMessage(question, answers[question.id]));
      }
      if (form.reportValidity()) finishScreen({ answers });
    };
    // With autocomplete, a shared computer would suggest the previous participant's answers.
    const attributes = {
      autocomplete: "off",
      onsubmit: (event) => event.preventDefault(),
      onkeydown: focusNextOnEnter,
    };
    const actions = createActions(createButton("continue", "continue", submitForm));
    return [
      createMessage("h1", "about_title"),
      createMessage("p", questions.some(({ required }) => required) ? "about_required" : "about"),
      createElement("form.questions", attributes, questions.map(createQuestion), actions),
    ];
  });
}

function getValidationMessage({ kind, required, min, max }, answer) {
  if (!answer) return required ? translateMessage("answer_needed") : "";
  const isValid = kind !== "number" || (/^[0-9]{1,3}$/.test(answer) && min <= Number(answer) && Number(answer) <= max);
  return isValid ? "" : translateMessage(required ? "number_required" : "number_needed", { min, max });
}

function focusNextOnEnter(event) {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault();
  event.target.closest("form > *").nextElementSibling.querySelector("input, button").focus();
}

function createQuestion({ id: name, label, kind, required, options, max_length: maxlength }) {
  const title = required ? translateMessage("required_question", { question: label }) : label;
  if (kind !== "choice") {
    const attributes = kind === "number" ? { class: "short", inputmode: "numeric" } : { maxlength, dir: "auto" };
    return createField(title, createElement("input", { name, enterkeyhint: "next", ...attributes }));
  }
  const createRadio = ({ value, label }) =>
    createElement("label.option", createElement("input", { type: "radio", name, value }), createElement("span", label));
  const noAnswer = !required && createRadio({ value: "", label: translateMessage("no_answer") });
  const radios = createElement("div.options", options.map(createRadio), noAnswer);
  return createElement("fieldset", createElement("legend", title), radios);
}
