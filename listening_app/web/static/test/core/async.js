/** @file Abortable waiting, and the retry delay. */

/**
 * Wait for a callback; reject with an AbortError if `signal` aborts first.
 * @param {(resolve: Function) => void} subscribe Registers `resolve` as the callback.
 * @param {AbortSignal} signal
 */
export function waitForCallback(subscribe, signal) {
  const rejectOnAbort = new AbortController();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason), { signal: rejectOnAbort.signal });
    subscribe(resolve);
  }).finally(() => rejectOnAbort.abort());
}

/** Resolve after `delayMs`; reject with an AbortError if the optional `signal` aborts first. */
export const sleep = (delayMs, signal = new AbortController().signal) =>
  waitForCallback((resolve) => setTimeout(resolve, delayMs), signal);

/** Return the exponential backoff in ms, with jitter so that clients do not retry simultaneously. */
export const getRetryDelay = (failureCount) => Math.min(250 * 2 ** failureCount, 5000) * (0.5 + Math.random() / 2);

/** Rethrow `error` unless it is an AbortError. */
export function ignoreAbort(error) {
  if (error.name !== "AbortError") throw error;
}
