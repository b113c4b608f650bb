/**
 * @file The entry point: it identifies the participant, and starts and ends their session.
 * - enrolment.js, timeline.js: the sequence of screens before and after consent
 * - screens/: functions that show a screen and resolve with its result
 * - ui/: the page shell, translation and the screens' components
 * - core/: HTTP, storage and audio; creates no elements
 * A device has one current participant, stored under CURRENT_KEY as `{token, recruiter, parameters, group}`: their
 * token, recruiter id, recruiter URL parameters and group key. A preview is stored only in its tab's link.
 */

import { ignoreAbort } from "./core/async.js";
import {
  clearGroupKey,
  clearPendingRecruiter,
  getLink,
  getRecruiterId,
  groupKey,
  loadLinkFromUrl,
  restorePendingRecruiter,
  setLink,
} from "./core/link.js";
import { Listener, submitUnratedChoices } from "./core/listener.js";
import { outbox } from "./core/outbox.js";
import { deviceStore } from "./core/storage.js";
import { enrolListener, loadStudy } from "./enrolment.js";
import { showNotice } from "./screens/notice.js";
import { runTest } from "./timeline.js";
import { createButton } from "./ui/dom.js";
import { createContact, openMenu } from "./ui/participation.js";
import { renderHeader, resetPage } from "./ui/shell.js";

const CURRENT_KEY = "current";
let activeTask = null;

/** Abort the running task and start `task(signal)`. */
function startTask(task) {
  if (activeTask) {
    activeTask.abort();
    resetPage();
  }
  activeTask = new AbortController();
  task(activeTask.signal).catch(ignoreAbort);
}

/** Show the notice `name`, then start a new session. */
function restartAfterNotice(name, buttonKey, study, footer) {
  startTask(async (signal) => {
    await showNotice(name, { buttonKey, footer: [createContact(study ?? (await loadStudy(signal))), footer] });
    startTask(runSession);
  });
}

function startFromUrl() {
  loadLinkFromUrl();
  startTask(runSession);
}

/** Start a session without the link's recruiter id or preview. After a preview, drop its group and resume nobody. */
function startNextParticipant() {
  clearPendingRecruiter();
  const isAfterPreview = Boolean(getLink().preview);
  if (isAfterPreview) clearGroupKey();
  setLink({ isNewParticipant: isAfterPreview });
  startTask(runSession);
}

/** Return the token to resume, if any. The link takes precedence over the device's current participant. */
function getStoredToken() {
  const { token, preview, recruiter, isNewParticipant } = getLink();
  const current = deviceStore.get(CURRENT_KEY);
  const isSameRecruiterId = current?.recruiter && current.recruiter === getRecruiterId(recruiter);
  const isOtherGroup = groupKey && current?.group && current.group !== groupKey && !isSameRecruiterId;
  return token || preview || isNewParticipant || isOtherGroup ? token : current?.token;
}

/** Resolve with the listener with `token`, or with null if the link has another participant's recruiter id. */
async function resumeListener(token, signal) {
  const listener = await Listener.fromToken(token, signal);
  const linkId = getRecruiterId(getLink().recruiter);
  const listenerIds = [getRecruiterId(listener.state.recruiter), deviceStore.get(CURRENT_KEY)?.recruiter];
  return !linkId || listenerIds.includes(linkId) ? listener : null;
}

async function runSession(signal) {
  restorePendingRecruiter();
  const token = getStoredToken();
  let listener = null;
  const onParticipantChange = (current) => {
    if (!listener) return getStoredToken() !== token && startTask(runSession);
    if (!listener.state.preview && current?.token !== listener.token) restartAfterNotice("moved", "continue");
  };
  deviceStore.watchKeys(CURRENT_KEY, onParticipantChange, signal);
  const onDeleted = () => {
    const { recruiter } = getLink();
    clearCurrentParticipant(listener?.token ?? token);
    if (recruiter) startTask(runSession);
    else restartAfterNotice("unknown", "to_start");
  };
  try {
    const resumedListener = token && (await resumeListener(token, signal));
    listener = resumedListener || (await enrolListener(startNextParticipant, signal));
    listener.addEventListener("deleted", onDeleted, { signal });
    setCurrentParticipant(listener.state);
    const session = createSession(listener);
    renderHeader(listener.study, listener.state.preview, () => openMenu(session));
    await runTest(session, Boolean(resumedListener));
  } catch (error) {
    if (!error.isUnknownListener && error.code !== "not_found") throw error;
    onDeleted();
  }
}

function createSession(listener) {
  const clearListener = () => {
    listener.clearLocalState();
    clearCurrentParticipant(listener.token);
  };
  const onNextParticipant = () => {
    submitUnratedChoices((token) => token === listener.token);
    clearListener();
    startNextParticipant();
  };
  const onWithdrawn = () => {
    clearListener();
    const nextButton = createButton("next-participant", "next_participant", startNextParticipant, "text-button");
    restartAfterNotice("withdrawn", "to_start", listener.study, listener.study.shared_computer && nextButton);
  };
  return { listener, onNextParticipant, onWithdrawn };
}

function setCurrentParticipant({ token, preview, recruiter }) {
  if (preview) return setLink({ token, preview: getLink().preview });
  const previous = deviceStore.get(CURRENT_KEY);
  const parameters = getLink().recruiter ?? recruiter;
  const recruiterFields = parameters && { recruiter: getRecruiterId(parameters), parameters };
  const groupFields = groupKey && { group: groupKey };
  deviceStore.set(CURRENT_KEY, {
    ...(previous?.token === token && previous),
    token,
    ...recruiterFields,
    ...groupFields,
  });
  setLink({});
  clearPendingRecruiter();
  submitUnratedChoices((otherToken) => otherToken !== token);
}

/** Remove `token` from the link and the device. The recruiter parameters return to the link, for a new enrolment. */
function clearCurrentParticipant(token) {
  const current = deviceStore.get(CURRENT_KEY);
  const isCurrent = current?.token === token;
  const { preview, recruiter } = getLink();
  setLink({ preview, recruiter: recruiter ?? (isCurrent ? current?.parameters : undefined) });
  if (isCurrent) deviceStore.remove(CURRENT_KEY);
}

addEventListener("hashchange", () => /listener=|preview=/.test(location.hash) && startFromUrl());
// A page restored from the back/forward cache may show a previous participant.
addEventListener("pageshow", ({ persisted }) => persisted && startTask(runSession));
outbox.flush();
startFromUrl();
