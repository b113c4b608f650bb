/** @file The sequence of screens for an enrolled listener. Steps completed in any tab or on any device are skipped. */

import { sleep } from "./core/async.js";
import { preloadClips } from "./core/audio.js";
import { getAttentionStep, getTrialStep } from "./core/listener.js";
import { collectRatings } from "./ratings.js";
import { showFinish } from "./screens/finish.js";
import { showInstructions } from "./screens/instructions.js";
import { showNotice } from "./screens/notice.js";
import { showPlayback } from "./screens/playback.js";
import { showQuestionnaire } from "./screens/questionnaire.js";
import { showAttentionTrial, showTrial } from "./screens/trials.js";
import { getEmotionOptions } from "./ui/choices.js";
import { translateMessage } from "./ui/i18n.js";
import { createNextParticipantAction } from "./ui/participation.js";

const SELECTION_HIGHLIGHT_MS = 150;
const MIN_TRIALS_FOR_BREAK = 20;

/**
 * Run the test up to the last screen. Steps that the server lacks at the end are asked again.
 * @param {import("./ui/participation.js").Session} session
 * @param {boolean} isReturning Whether the listener enrolled before this session.
 */
export async function runTest(session, isReturning) {
  const { listener } = session;
  const footer = createNextParticipantAction(session, "text-button");
  do {
    const { trials, practice, volume } = listener.state;
    const number = trials.length - listener.remainingTrials.length;
    if (number < trials.length) {
      preloadClips([volume, ...(number ? [] : practice), ...listener.remainingTrials]);
      const values = { number, total: trials.length };
      if (isReturning || number)
        await showNotice("resume", { values, icon: "headphones", buttonKey: "continue", footer });
      await runPreparation(listener);
    } else if (listener.study.questions.some(({ required }) => required)) await runQuestionnaire(listener);
    await runTrials(listener);
    await saveAnswers(listener, footer);
  } while (!listener.state.complete);
  await showFinish(session);
}

function saveAnswers(listener, footer) {
  showNotice("saving", { icon: "send", footer });
  return listener.syncWithServer();
}

const runQuestionnaire = (listener) =>
  listener.runStep("questionnaire", () => showQuestionnaire(listener.study.questions));

async function runPreparation(listener) {
  await runQuestionnaire(listener);
  await runOncePerDevice(listener, "volume", () => showPlayback("volume", listener.state.volume));
  while (listener.state.headphones && (await runHeadphoneCheck(listener))) await saveAnswers(listener);
  const hasStartedTrials = listener.remainingTrials.length < listener.state.trials.length;
  if (!hasStartedTrials) await runOncePerDevice(listener, "practice", () => runPractice(listener));
}

async function runOncePerDevice(listener, name, showScreens) {
  if (listener.getLocalState(name).get()) return;
  await showScreens();
  listener.getLocalState(name).set(true);
}

/** Run one attempt. Resolves with false if its audio failed to load and the listener skipped the check. */
async function runHeadphoneCheck(listener) {
  const { attempt, example, trials } = listener.state.headphones;
  const step = `headphones/${attempt}`;
  if (listener.hasCompleted(step)) return true;
  preloadClips([example, ...trials]);
  await showNotice(attempt === 1 ? "headphones" : "headphones_again", { icon: "headphones", buttonKey: "continue" });
  if (!(await showPlayback("headphones_example", example))) return false;
  const answers = listener.getLocalState(step).get() ?? [];
  while (answers.length < trials.length) {
    const { response, skipped } = await showTrial("headphone-trial", {
      progress: getProgress("headphones_count", answers.length, trials),
      question: translateMessage("headphones_question"),
      options: ["first", "second", "third"].map((key, index) => ({ value: index + 1, text: translateMessage(key) })),
      playback: getPlaybackOptions(listener, trials[answers.length]),
    });
    if (skipped) return false;
    answers.push(response);
    listener.getLocalState(step).set(answers);
    await sleep(SELECTION_HIGHLIGHT_MS, listener.signal);
  }
  listener.submitAnswer(step, { answers });
  return true;
}

async function runPractice(listener) {
  const { practice, choices } = listener.state;
  await showInstructions(listener);
  preloadClips([...practice, ...listener.remainingTrials]);
  for (const [index, clip] of practice.entries()) {
    const progress = getProgress("practice_count", index, practice, choices);
    const answer = await showEmotionTrial("practice", progress, getPlaybackOptions(listener, clip));
    await collectRatings(answer, { scales: listener.study.scales, progress });
    await sleep(SELECTION_HIGHLIGHT_MS, listener.signal);
  }
  if (practice.length) await showNotice("ready", { icon: "check", buttonKey: "start" });
}

async function runTrials(listener) {
  const { trials, attention, choices, complete } = listener.state;
  const breakPosition = trials.length >= MIN_TRIALS_FOR_BREAK && Math.ceil(trials.length / 2);
  let isActiveTab = true; // False after a step was answered elsewhere; this tab must then not autoplay.
  const runStep = async (step, collectAnswer) => {
    if (listener.hasCompleted(step)) return false;
    isActiveTab = await listener.runStep(step, collectAnswer);
    if (isActiveTab) await sleep(SELECTION_HIGHLIGHT_MS, listener.signal);
    return isActiveTab;
  };
  for (const [index, trial] of trials.entries()) {
    const progress = getProgress("count", index, trials, choices);
    const wasAnswered = await runStep(getTrialStep(trial), () =>
      collectTrialAnswer(listener, trial, progress, isActiveTab),
    );
    for (const check of complete ? [] : attention.filter(({ after }) => after === trial.position)) {
      const text = translateMessage("attention_count");
      await runStep(getAttentionStep(check), () => showAttentionTrial({ ...progress, text }, check.press));
    }
    if (wasAnswered && trial.position === breakPosition)
      await showNotice("break", { icon: "pause", buttonKey: "continue" });
  }
}

/** Resolve with the answer to `trial`, including the ratings that the study asks for. */
async function collectTrialAnswer(listener, trial, progress, canAutoplay) {
  preloadClips(listener.remainingTrials);
  const localState = listener.getLocalState(getTrialStep(trial));
  const playback = { ...getPlaybackOptions(listener, trial, canAutoplay), localState };
  const restoredAnswer = localState.get()?.answer;
  const answer = restoredAnswer ?? (await showEmotionTrial("trial", progress, playback));
  const { scales } = listener.study;
  const ratedAnswer = await collectRatings(answer, {
    scales,
    progress,
    localState,
    playback: restoredAnswer && playback,
  });
  return { ...ratedAnswer, plays: localState.get()?.plays ?? answer.plays };
}

function showEmotionTrial(name, progress, playback) {
  const options = getEmotionOptions(progress.choices);
  return showTrial(name, { progress, playback, options, question: translateMessage("question") });
}

function getPlaybackOptions(listener, clip, canAutoplay = true) {
  return { clip, replays: listener.study.replays, autoplay: canAutoplay && !listener.getLocalState("manual").get() };
}

function getProgress(key, index, trials, choices) {
  return {
    text: translateMessage(key, { number: index + 1, total: trials.length }),
    fraction: index / trials.length,
    choices,
  };
}
