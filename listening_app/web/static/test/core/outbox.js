/**
 * @file The persistent queue of unsent answers. An entry is stored before it is sent, and removed only when the
 * server has stored or rejected it. Each entry has a unique key, so that tabs cannot overwrite each other's.
 */

import { getListenerPath, RequestError, sendRequest } from "./api.js";
import { getRetryDelay } from "./async.js";
import { deviceStore, generateRandomKey } from "./storage.js";

const KEY_PREFIX = "outbox:";
const STALLED_AFTER_MS = 2000;
const MAX_FAILURES_PER_FLUSH = 3; // Above 1, so that one failing entry does not block the queue.

const getEntryPath = ({ token, path }) => `${getListenerPath(token)}/${path}`;
const putEntry = (entry, options) => sendRequest("PUT", getEntryPath(entry), entry.body, options);

/** Emits "change", and "rejected" with the listener's token as its detail. */
class Outbox extends EventTarget {
  #isStalled = false;
  #isFlushing = false;
  #failedFlushCount = 0;
  #retryTimer;

  constructor() {
    super();
    addEventListener("online", () => this.flush());
    // iOS does not fire beforeunload. A keepalive request completes even if the tab is then closed.
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) Promise.allSettled(this.listEntries().map((entry) => putEntry(entry, { keepalive: true })));
    });
    this.watchOtherTabs(() => this.#scheduleFlush()); // The tab that added an entry may close before sending it.
  }

  /** The number of entries if sending fails or is slow; otherwise 0. */
  get stalledCount() {
    return this.#isStalled ? this.listEntries().length : 0;
  }

  /** Queue `body` for a PUT to `path`, which is relative to the listener with `token`. */
  addEntry(token, path, body) {
    deviceStore.set(`${KEY_PREFIX}${Date.now()}:${generateRandomKey()}`, { token, path, body });
    this.#emitChange();
    this.flush();
  }

  /** Return `{key, token, path, body}` entries, oldest first; of all listeners if `token` is omitted. */
  listEntries(token) {
    const entries = deviceStore.listKeys(KEY_PREFIX).map((key) => ({ key, ...deviceStore.get(key) }));
    return entries.filter((entry) => entry.token && (!token || entry.token === token));
  }

  removeEntries(entries) {
    for (const { key } of entries) deviceStore.remove(key);
    this.#emitChange();
  }

  /** Call `onChange(entry)` when another tab adds an entry, and `onChange(null)` when it removes one. */
  watchOtherTabs(onChange, signal) {
    deviceStore.watchKeys(KEY_PREFIX, onChange, signal);
  }

  /** Send all entries in order, and schedule a retry if any fails. */
  async flush() {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    const failedPaths = new Set();
    while (failedPaths.size < MAX_FAILURES_PER_FLUSH) {
      const entry = this.listEntries().find((candidate) => !failedPaths.has(getEntryPath(candidate)));
      if (!entry) break;
      if (await this.#sendEntry(entry)) this.removeEntries([entry]);
      else failedPaths.add(getEntryPath(entry));
    }
    this.#isFlushing = false;
    this.#failedFlushCount = failedPaths.size ? this.#failedFlushCount + 1 : 0;
    this.#setStalled(failedPaths.size > 0);
    if (failedPaths.size) this.#scheduleFlush();
  }

  /** Resolve with whether the server stored or finally rejected `entry`. */
  async #sendEntry(entry) {
    const stallTimer = setTimeout(() => this.#setStalled(true), STALLED_AFTER_MS);
    try {
      const payload = await putEntry(entry);
      return payload.stored === true || "passed" in payload; // A captive portal can also respond with 200.
    } catch (error) {
      if (error instanceof RequestError) this.dispatchEvent(new CustomEvent("rejected", { detail: entry.token }));
      return error instanceof RequestError;
    } finally {
      clearTimeout(stallTimer);
    }
  }

  #scheduleFlush() {
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.flush(), getRetryDelay(Math.max(1, this.#failedFlushCount)));
  }

  #setStalled(isStalled) {
    this.#isStalled = isStalled;
    this.#emitChange();
  }

  #emitChange() {
    this.dispatchEvent(new Event("change"));
  }
}

export const outbox = new Outbox();
