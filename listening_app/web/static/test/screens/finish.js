/** @file The last screen, shown only when the server has every answer. */

import { createElement, createIconBadge, createMessage, createRichText } from "../ui/dom.js";
import {
  createCompletion,
  createNextParticipantAction,
  createParticipationPanel,
  createSyntheticNotice,
} from "../ui/participation.js";
import { createResults } from "../ui/results.js";
import { showScreen } from "../ui/shell.js";

/** Show the completion code, results and debrief of a Session. Never settles. */
export function showFinish(session) {
  const { study, completion, limited } = session.listener.state;
  const completionElements = createCompletion(completion);
  return showScreen("finish", "document", (_finishScreen, signal) => [
    createElement(
      "div.finish-header",
      createIconBadge("check"),
      createMessage("h1", "thanks_title"),
      createMessage("p", "thanks"),
    ),
    completionElements.length && createElement("div.card.stack", completionElements),
    createSyntheticNotice(study),
    study.show_results && !limited && createResults(session.listener, signal),
    createRichText(study.texts.debrief),
    createElement("section.card.stack", createMessage("h2", "participation"), createParticipationPanel(session)),
    createNextParticipantAction(session, completionElements.length ? "secondary" : "primary"),
  ]);
}
