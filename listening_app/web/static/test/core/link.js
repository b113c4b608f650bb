/**
 * @file The link that opened this tab, kept in `tabStore`.
 * @typedef {object} Link
 * @property {string} [token] From a personal link, or of this tab's preview.
 * @property {string} [preview] The preview key.
 * @property {object} [recruiter] The recruiter's URL parameters, until enrolment.
 * @property {string} [language] Selected on the consent screen; overrides the URL's.
 * @property {string} [key] The idempotency key of the enrolment.
 * @property {boolean} [isNewParticipant] Enrol instead of resuming the device's current participant.
 */

import { deviceStore, tabStore } from "./storage.js";

const RECRUITER_PARAMETERS = ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID", "survey_code"];
const PENDING_RECRUITER_KEY = "pending-recruiter";
const PENDING_RECRUITER_TTL_MS = 6 * 3600 * 1000;
const LOOPBACK_HOST = /^(127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|(.+\.)?localhost)$/;

/** The URL's `language` parameter. It stays in the URL, so it also applies to the next participant. */
export const URL_LANGUAGE = new URLSearchParams(location.search).get("language");

/** The URL's `group` parameter, the key of a group's link. It too stays in the URL. */
export let groupKey = new URLSearchParams(location.search).get("group") || undefined;

/** Unset `groupKey`. The next `setLink` removes it from the URL. */
export function clearGroupKey() {
  groupKey = undefined;
}

/** Whether the page's URL, and so the personal link, resolves only on this computer. */
export const IS_LOOPBACK = LOOPBACK_HOST.test(location.hostname);

/** Return the query string, with its "?", of the non-empty `parameters`; "" if there are none. */
export function formatQuery(parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

/** @returns {Link} */
export const getLink = () => tabStore.get("link") ?? {};

/**
 * Store `link` and rewrite the URL. A token or preview key never stays in the URL. Recruiter parameters stay
 * in it and in `deviceStore`, so that they survive reopening the page in another browser or tab.
 * @param {Link} link
 */
export function setLink(link) {
  tabStore.set("link", link);
  const query = formatQuery({ language: URL_LANGUAGE, group: groupKey, ...link.recruiter });
  history.replaceState(history.state, "", location.pathname + query);
  if (link.recruiter) deviceStore.set(PENDING_RECRUITER_KEY, { parameters: link.recruiter, savedAt: Date.now() });
}

/** Update the link from the URL. A token or preview key replaces it; recruiter parameters are merged in. */
export function loadLinkFromUrl() {
  const { listener: token, preview } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const ids = [...new URLSearchParams(location.search)].filter(
    ([name, id]) => id && RECRUITER_PARAMETERS.includes(name),
  );
  if (token || preview) setLink({ token, preview });
  else setLink({ ...getLink(), ...(ids.length && { recruiter: Object.fromEntries(ids) }) });
}

/** Add the unexpired recruiter parameters in `deviceStore` to a link that identifies nobody. */
export function restorePendingRecruiter() {
  const link = getLink();
  const pending = deviceStore.get(PENDING_RECRUITER_KEY);
  if (!pending || link.token || link.preview || link.recruiter) return;
  if (Date.now() - pending.savedAt > PENDING_RECRUITER_TTL_MS) clearPendingRecruiter();
  else setLink({ ...link, recruiter: pending.parameters });
}

/** Remove the recruiter parameters from `deviceStore`. */
export const clearPendingRecruiter = () => deviceStore.remove(PENDING_RECRUITER_KEY);

/** Return the URL with which the listener with `token` can resume or withdraw. */
export const getPersonalLink = (token) => `${location.origin}${location.pathname}#listener=${token}`;

/** Return the parameter in `recruiter` that identifies the participant, if any. */
export const getRecruiterId = (recruiter) => recruiter?.PROLIFIC_PID ?? recruiter?.survey_code;
