/** @file Whether a system hears like the listener. Every claim comes from the server's verdict on `shared_error`. */

import { playClip } from "../core/audio.js";
import { createTerm } from "./choices.js";
import { createElement, createIcon, createMessage } from "./dom.js";
import { getLabel, translateMessage } from "./i18n.js";

/**
 * Create the likeness of `system` to this listener and to all listeners, with examples of shared errors.
 * @param {object} system An entry of `systems` in the server's results.
 * @param {number} listenerCount The number of listeners in `system.pooled_likeness`.
 * @param {AbortSignal} signal Stops the playback of an example.
 */
export function createLikeness(system, listenerCount, signal) {
  const { verdict, above_guessing: isAboveGuessing, dominant_response: dominantResponse } = system.likeness;
  const pooledVerdict = system.pooled_likeness?.verdict;
  const pooledKey = ["above", "below"].includes(pooledVerdict) ? `pooled_${pooledVerdict}` : "pooled_inconclusive";
  return createElement(
    "div.likeness",
    createElement("h3", createElement("bdi.name", system.name)),
    dominantResponse && createMessage("p", "likeness_dominant", { choice: getLabel(dominantResponse) }),
    !isAboveGuessing && createMessage("p", "likeness_guessing"),
    createMessage("p.verdict", `likeness_${verdict}`),
    pooledVerdict && createMessage("p.small", pooledKey, { count: listenerCount }),
    system.shared_mistakes.length && createSharedErrors(system, signal),
  );
}

function createSharedErrors({ name, shared_mistakes: clips }, signal) {
  const createItem = (clip) => {
    const rows = [
      [translateMessage("intended"), clip.truth],
      [translateMessage("you"), clip.yours],
      [name, clip.theirs],
    ];
    const terms = rows.map(([source, code]) => createTerm(source, getLabel(code)));
    return createElement("li", createPlayButton(clip, signal), createElement("dl", terms));
  };
  const list = createElement("ul", clips.map(createItem));
  return createElement("details.shared-errors", createMessage("summary", "shared_examples"), list);
}

function createPlayButton(clip, signal) {
  const onclick = async ({ currentTarget: button }) => {
    await playClip(clip, signal, () => button.setAttribute("data-state", "playing")).catch(() => {});
    button.setAttribute("data-state", "ready");
  };
  const attributes = { type: "button", "aria-label": translateMessage("play"), "data-state": "ready", onclick };
  return createElement("button.play", attributes, ["play", "sound"].map(createIcon));
}
