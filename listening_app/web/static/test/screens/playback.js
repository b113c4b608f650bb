/** @file A screen with a clip that can be replayed without limit: the volume setting and the headphone example. */

import { createActions, createButton, createMessage } from "../ui/dom.js";
import { createPlayer } from "../ui/player.js";
import { showScreen } from "../ui/shell.js";

/**
 * Show `clip` with the messages `${name}_title`, `name` and `${name}_done`. The button unlocks when it has ended.
 * @returns {Promise<boolean>} False if the clip failed to load and was skipped.
 */
export function showPlayback(name, clip) {
  return showScreen(name, "notice", (finishScreen, signal) => {
    const onContinue = () => button.hasAttribute("aria-disabled") || finishScreen(true);
    const button = createButton("continue", `${name}_done`, onContinue);
    button.setAttribute("aria-disabled", "true");
    const onEnded = () => button.removeAttribute("aria-disabled");
    const player = createPlayer({ clip, replays: Infinity, onEnded, onSkip: () => finishScreen(false) }, signal);
    player.button.removeAttribute("data-focus"); // A screen reader should read the text first.
    return [createMessage("h1", `${name}_title`), createMessage("p", name), player.element, createActions(button)];
  });
}
