/** @file The screens from consent to an enrolled listener. */

import { fetchJson, RequestError, retryRequest, sendRequest } from "./core/api.js";
import {
  clearPendingRecruiter,
  formatQuery,
  getLink,
  getRecruiterId,
  groupKey,
  setLink,
  URL_LANGUAGE,
} from "./core/link.js";
import { Listener } from "./core/listener.js";
import { generateRandomKey, STUDY_ID } from "./core/storage.js";
import { showConsent } from "./screens/consent.js";
import { showNotice } from "./screens/notice.js";
import { createElement } from "./ui/dom.js";
import { createContact } from "./ui/participation.js";
import { renderHeader, resetPage } from "./ui/shell.js";

/** Fetch the study's page content in this tab's language, render the header, and resolve with the content. */
export async function loadStudy(signal) {
  const { language = URL_LANGUAGE, preview } = getLink();
  const study = await fetchJson(`study${formatQuery({ language, group: groupKey })}`, signal);
  if (study.id !== STUDY_ID) location.reload(); // This URL now serves another study.
  renderHeader(study, preview);
  return study;
}

/**
 * Ask for consent until the server accepts an enrolment.
 * @param {() => void} onNextParticipant Called if the recruiter id belongs to someone else.
 * @param {AbortSignal} signal
 * @returns {Promise<Listener>}
 */
export async function enrolListener(onNextParticipant, signal) {
  const link = { key: generateRandomKey(), ...getLink() };
  const recruiterId = getRecruiterId(link.recruiter);
  let errorCode = null;
  for (;;) {
    setLink(link);
    const study = await loadStudy(signal);
    if (study.group_link_valid === false) await showNotice("group_missing", { footer: createContact(study) });
    if (!study.open && !link.preview) {
      const mayBeEnrolled = recruiterId && errorCode !== "closed";
      await showNotice("closed", { buttonKey: mayBeEnrolled && "closed_resume", footer: createContact(study) });
    }
    const hasTextChanged = errorCode === "changed";
    const { agreed, language } = await showConsent(study, { hasTextChanged, recruiterId, onNextParticipant });
    if (language) link.language = language;
    else if (!agreed) {
      clearPendingRecruiter();
      await showNotice("declined", { buttonKey: "back" });
    } else {
      try {
        resetPage();
        return new Listener(await retryRequest(() => postEnrolment(study, link), signal), signal);
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        errorCode = error.code;
        const footer = [createElement("p.small", { lang: "en" }, error.message), createContact(study)];
        if (!["changed", "closed", "unknown_group"].includes(errorCode))
          await showNotice("refused", { buttonKey: "back", footer });
      }
    }
  }
}

async function postEnrolment({ language, version }, { key, recruiter, preview }) {
  const body = { consent: true, adult: true, key, language, version, group: groupKey, recruiter, preview };
  const state = await sendRequest("POST", "listeners", body);
  if (!state.token) throw new Error("The enrolment response has no token.");
  return state;
}
