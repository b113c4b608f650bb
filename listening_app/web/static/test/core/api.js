/** @file The client of the study's HTTP interface. It distinguishes final errors from retryable failures. */

import { getRetryDelay, sleep } from "./async.js";
import { STUDY_ID } from "./storage.js";

const TIMEOUT_MS = 10_000;
const FINAL_CODES = [
  "invalid",
  "closed",
  "forbidden",
  "unknown_listener",
  "unknown_group",
  "not_found",
  "conflict",
  "changed",
  "too_large",
];

/** The study's server rejected a request, and a retry would not help. */
export class RequestError extends Error {
  constructor({ error, message }) {
    super(message);
    this.code = error;
    this.isUnknownListener = error === "unknown_listener";
  }
}

/** `count` is the number of requests waiting for a retry. Emits "change". */
export const pendingRetries = Object.assign(new EventTarget(), { count: 0 });

/** Return the path, relative to `api/`, of the listener with `token`. */
export const getListenerPath = (token) => `listeners/${encodeURIComponent(token)}`;

/** Fetch `url`, bypassing the cache. `timeoutMs` also covers reading the response's body. */
export function fetchWithTimeout(url, timeoutMs, options) {
  const timeout = new AbortController(); // Safari 15 has no AbortSignal.timeout.
  setTimeout(() => timeout.abort(), timeoutMs);
  return fetch(url, { cache: "no-store", signal: timeout.signal, ...options });
}

/**
 * Send a JSON request and resolve with the JSON response.
 * @param {string} method
 * @param {string} path Relative to `api/`.
 * @param {object} [body]
 * @param {RequestInit} [options] Further options of `fetch`.
 * @throws {RequestError} If the error is final. Any other error, such as a 5xx status, is retryable.
 */
export async function sendRequest(method, path, body, options) {
  const request = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options };
  const response = await fetchWithTimeout(`api/${path}`, TIMEOUT_MS, request);
  const payload = await response.json();
  if (response.ok) return payload;
  if (response.status >= 500 || !FINAL_CODES.includes(payload.error)) throw new Error(payload.message);
  // Another study served at the same URL would reject this study's tokens.
  if (path.startsWith("listeners") && !(await isStudyReachable())) throw new Error(`Study ${STUDY_ID} is unreachable.`);
  throw new RequestError(payload);
}

/** Resolve with whether the server responds and still serves this study. */
export const isStudyReachable = () =>
  sendRequest("GET", "study").then(
    ({ id }) => id === STUDY_ID,
    () => false,
  );

/** Call the async function `request` until it resolves, rejects with a RequestError, or `signal` aborts. */
export async function retryRequest(request, signal) {
  for (let failureCount = 0; ; failureCount++) {
    try {
      return await request().finally(() => signal.throwIfAborted());
    } catch (error) {
      if (error instanceof RequestError) throw error;
    }
    updateRetryCount(+1);
    await sleep(getRetryDelay(failureCount), signal).finally(() => updateRetryCount(-1));
  }
}

/** GET `path`, relative to `api/`, with retries. */
export const fetchJson = (path, signal) => retryRequest(() => sendRequest("GET", path), signal);

function updateRetryCount(delta) {
  pendingRetries.count += delta;
  pendingRetries.dispatchEvent(new Event("change"));
}
