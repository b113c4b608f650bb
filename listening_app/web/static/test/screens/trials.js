/**
 * @file The screens with response buttons. They share one layout, so the buttons keep their positions.
 * @typedef {object} Progress
 * @property {string} text Such as "Recording 3 of 70".
 * @property {number} fraction Of the progress bar, from 0 to 1.
 * @property {string[]} [choices] The response codes whose definitions can be looked up.
 */

import { createChoices, createDefinitions, getEmotionOptions } from "../ui/choices.js";
import { createBar, createButton, createElement, createIconBadge, createMessage } from "../ui/dom.js";
import { getLabel, translateMessage } from "../ui/i18n.js";
import { createPlayer } from "../ui/player.js";
import { createSlider, createStepScale } from "../ui/scales.js";
import { announceText, openDialog, showScreen } from "../ui/shell.js";

// Input meant for the previous screen must not answer these.
const ATTENTION_LOCK_MS = 700;
const RATING_LOCK_MS = 300;

/**
 * Show a clip with its choices: a test, practice or headphone trial.
 * @param {string} name
 * @param {{progress: Progress, question: string, options: object[], playback: object}} content `playback` holds
 *   the options of `createPlayer`.
 * @returns {Promise<object>} `{response, rt_ms, plays, hidden}`, or `{skipped: true, plays}`.
 */
export function showTrial(name, { progress, question, options, playback }) {
  return showScreen(name, "trial", (finishScreen, signal) => {
    const choices = createChoices(options, (response) => finishScreen({ response, ...player.getMetrics() }), signal);
    const onEnded = () => {
      choices.unlock();
      announceText(question);
    };
    const onSkip = () => finishScreen({ skipped: true, plays: player.getMetrics().plays });
    const player = createPlayer({ ...playback, onEnded, onSkip }, signal);
    player.button.setAttribute("aria-describedby", "count");
    return createTrialLayout(progress, player.element, question, choices);
  });
}

/** Ask for a press on the response `code`, among `progress.choices`. Resolves with `{response}`. */
export function showAttentionTrial(progress, code) {
  return showScreen("attention", "trial", (finishScreen, signal) => {
    const options = getEmotionOptions(progress.choices);
    const choices = createChoices(options, (response) => finishScreen({ response }), signal);
    setTimeout(choices.unlock, ATTENTION_LOCK_MS);
    const stimulus = createElement("div.player", createIconBadge("eye"), createMessage("p.caption", "attention_note"));
    return createTrialLayout(progress, stimulus, translateMessage("attention", { choice: getLabel(code) }), choices);
  });
}

/**
 * Ask for a rating of the clip to which the listener gave `response`.
 * @param {import("../ui/scales.js").Scale} scale
 * @param {object} options
 * @param {Progress} options.progress
 * @param {string} options.response
 * @param {number} [options.value] A slider's value from before a reload.
 * @param {(value: number) => void} options.onInput Called when a slider moves.
 * @param {object} [options.playback] If given, the clip can be played again.
 * @returns {Promise<number>}
 */
export function showRating(scale, { progress, response, value, onInput, playback }) {
  return showScreen("rating", "trial rating", (finishScreen, signal) => {
    const control =
      scale.kind === "slider"
        ? createSlider(scale, { value, onInput, onSubmit: finishScreen })
        : createStepScale(scale, finishScreen, signal);
    control.element.dataset.scale = scale.name;
    setTimeout(control.unlock, RATING_LOCK_MS);
    const stimulus = playback ? createPlayer(playback, signal).element : createElement("div.player");
    stimulus.append(createMessage("p.selected-choice", "confidence_choice", { choice: getLabel(response) }));
    return createTrialLayout(progress, stimulus, scale.question, control);
  });
}

function createTrialLayout({ text, fraction, choices: codes }, stimulus, question, choices) {
  const openDefinitions = () => openDialog("meanings", "meanings", createDefinitions(codes));
  const definitionsButton = codes && createButton("meanings", "meanings_short", openDefinitions, "text-button");
  return [
    createElement("div.progress", createElement("p", { id: "count" }, text), definitionsButton, createBar(fraction)),
    stimulus,
    createElement("div.answers", createElement("h1", { id: "question" }, question), choices.element),
  ];
}
