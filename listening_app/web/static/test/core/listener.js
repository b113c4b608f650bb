/**
 * @file An enrolled listener: the server's state and the steps completed in any tab or on any device.
 * A step is the path to which its answer is sent, such as "trials/12".
 */

import { getListenerPath, retryRequest, sendRequest } from "./api.js";
import { waitForCallback } from "./async.js";
import { outbox } from "./outbox.js";
import { deviceStore } from "./storage.js";

/** Return the step of an entry of `state.trials`. */
export const getTrialStep = ({ position }) => `trials/${position}`;

/** Return the step of an entry of `state.attention`. */
export const getAttentionStep = ({ number }) => `attention/${number}`;

/** Queue the choices that await a rating, with any given so far, of the listeners for which `matchesToken(token)`. */
export function submitUnratedChoices(matchesToken) {
  for (const key of deviceStore.listKeys("notes:")) {
    const [, token, step] = key.split(":");
    const { answer, plays } = deviceStore.get(key) ?? {};
    if (!answer || !matchesToken(token)) continue;
    outbox.addEntry(token, step, { ...answer, plays: plays ?? answer.plays });
    deviceStore.remove(key);
  }
}

/** Emits "progress" when steps were completed elsewhere, and "deleted" when the server no longer has the listener. */
export class Listener extends EventTarget {
  #completedSteps = new Set();

  /**
   * @param {object} state The server's JSON for the listener.
   * @param {AbortSignal} signal Aborts when this tab stops serving the listener.
   * @param {object[]} [earlierEntries] The outbox before `state` was requested; they may have been sent since.
   */
  constructor(state, signal, earlierEntries = []) {
    super();
    this.token = state.token;
    this.signal = signal;
    this.#setState(state, earlierEntries);
    outbox.watchOtherTabs((entry) => entry?.token === this.token && this.#markCompleted([entry.path]), signal);
    outbox.addEventListener("rejected", ({ detail }) => detail === this.token && this.#refreshSteps(), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.#refreshSteps(), { signal });
  }

  static async fromToken(token, signal) {
    const earlierEntries = outbox.listEntries(token);
    return new Listener(await retryRequest(() => fetchState(token), signal), signal, earlierEntries);
  }

  get study() {
    return this.state.study;
  }

  get remainingTrials() {
    return this.state.trials.filter((trial) => !this.hasCompleted(getTrialStep(trial)));
  }

  hasCompleted(step) {
    return this.#completedSteps.has(step);
  }

  /** Queue `answer` for `step`, and remove the step's local state. */
  submitAnswer(step, answer) {
    outbox.addEntry(this.token, step, answer);
    this.#completedSteps.add(step);
    this.getLocalState(step).remove();
  }

  /**
   * Submit the result of `collectAnswer()` for `step`, unless the step is completed elsewhere first.
   * @returns {Promise<boolean>} Whether this tab submitted the answer.
   */
  async runStep(step, collectAnswer) {
    if (this.hasCompleted(step)) return false;
    const subscription = new AbortController();
    const completedElsewhere = new Promise((resolve) => {
      this.addEventListener("progress", () => this.hasCompleted(step) && resolve(), { signal: subscription.signal });
    });
    const answer = await Promise.race([collectAnswer(), completedElsewhere]).finally(() => subscription.abort());
    this.signal.throwIfAborted();
    if (answer) this.submitAnswer(step, answer);
    return Boolean(answer);
  }

  /** Wait until the listener's outbox is empty, then count only the steps that the server has as completed. */
  async syncWithServer() {
    while (outbox.listEntries(this.token).length) {
      await waitForCallback((resolve) => outbox.addEventListener("change", resolve, { once: true }), this.signal);
    }
    const state = await retryRequest(() => fetchState(this.token), this.signal);
    this.#completedSteps.clear();
    this.#setState(state, []);
  }

  /** Return `{get, set, remove}` for the listener's value `name` in `deviceStore`. */
  getLocalState(name) {
    const key = `notes:${this.token}:${name}`;
    return {
      get: () => deviceStore.get(key),
      set: (value) => deviceStore.set(key, value),
      remove: () => deviceStore.remove(key),
    };
  }

  clearLocalState() {
    deviceStore.listKeys(`notes:${this.token}:`).forEach(deviceStore.remove);
  }

  /** Delete the listener on the server, then their queued answers. Rejects unless the server confirms. */
  async withdrawConsent() {
    try {
      const { withdrawn } = await sendRequest("DELETE", getListenerPath(this.token));
      if (withdrawn !== true) throw new Error(`Expected withdrawn=true in the response; got ${withdrawn}.`);
    } catch (error) {
      if (!error.isUnknownListener) throw error; // Otherwise an earlier request succeeded.
    }
    outbox.removeEntries(outbox.listEntries(this.token));
  }

  async #refreshSteps() {
    try {
      this.#markCompleted(listStoredSteps(await fetchState(this.token)));
    } catch (error) {
      if (error.isUnknownListener) this.dispatchEvent(new Event("deleted"));
    }
  }

  #setState(state, earlierEntries) {
    this.state = state;
    const queuedSteps = [...earlierEntries, ...outbox.listEntries(this.token)].map(({ path }) => path);
    this.#markCompleted([...listStoredSteps(state), ...queuedSteps]);
  }

  #markCompleted(steps) {
    for (const step of steps) this.#completedSteps.add(step);
    this.dispatchEvent(new Event("progress"));
  }
}

async function fetchState(token) {
  const state = await sendRequest("GET", getListenerPath(token));
  if (state.token !== token) throw new Error("The response does not hold the requested token.");
  return state;
}

const listStoredSteps = ({ trials, attention, questionnaire_done }) => [
  ...trials.filter((trial) => trial.answered || trial.skipped).map(getTrialStep),
  ...attention.filter((trial) => trial.answered).map(getAttentionStep),
  ...(questionnaire_done ? ["questionnaire"] : []),
];
