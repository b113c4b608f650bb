/** @file The sequence of rating scales that follows a choice. */

import { showRating } from "./screens/trials.js";
import { UNDECIDED } from "./ui/choices.js";

const CONFIDENCE = "confidence"; // Has its own field in an answer; other scales go in `ratings`.

const getRating = (answer, name) =>
  name === CONFIDENCE ? answer.confidence : new Map(Object.entries(answer.ratings ?? {})).get(name);

const addRating = (answer, name, value) =>
  name === CONFIDENCE ? { ...answer, confidence: value } : { ...answer, ratings: { ...answer.ratings, [name]: value } };

/**
 * Ask each scale that `answer` has no rating for, and resolve with the rated answer.
 * A skipped clip gets no ratings, and "can't decide" no confidence.
 * @param {object} answer
 * @param {object} options
 * @param {import("./ui/scales.js").Scale[]} options.scales
 * @param {import("./screens/trials.js").Progress} options.progress
 * @param {object} [options.localState] Gets `answer` after each input, so that it survives a reload or a change of
 *   participant, and `pendingScale`, the name of the scale on screen, whose slider may be set but not confirmed.
 * @param {object} [options.playback] Offers the clip again with the first scale that is asked.
 */
export async function collectRatings(answer, { scales, progress, localState, playback }) {
  const { response, skipped } = answer;
  const restoredScale = localState?.get()?.pendingScale;
  const isAsked = ({ name }) =>
    !skipped &&
    !(name === CONFIDENCE && response === UNDECIDED) &&
    (name === restoredScale || getRating(answer, name) === undefined);
  const saveAnswer = (pendingScale) => localState?.set({ ...localState.get(), answer, pendingScale });
  for (const [index, scale] of scales.filter(isAsked).entries()) {
    const onInput = (value) => {
      answer = addRating(answer, scale.name, value);
      saveAnswer(scale.name);
    };
    saveAnswer(scale.name);
    const value = getRating(answer, scale.name);
    onInput(await showRating(scale, { progress, response, value, onInput, playback: !index && playback }));
  }
  return answer;
}
