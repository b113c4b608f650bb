/** @file The play button, with its caption, the replay limit, download retries and the response timer. */

import { isStudyReachable } from "../core/api.js";
import { getRetryDelay, ignoreAbort, sleep } from "../core/async.js";
import { loadClip, playClip } from "../core/audio.js";
import { createButton, createElement, createIcon, createKeyHint, createMessage } from "./dom.js";
import { translateMessage } from "./i18n.js";
import { addShortcut, isDialogOpen } from "./shell.js";

const AUTOPLAY_DELAY_MS = 400;
const FAILURES_BEFORE_ALERT = 3;
const MAX_CLOCK_DRIFT_MS = 1000;

/**
 * Create a player for one clip.
 * @param {object} options
 * @param {import("../core/audio.js").Clip} options.clip
 * @param {number} options.replays The limit, or Infinity. It applies only once the clip has ended in this player,
 *   so one playback is always left after a reload or an interruption.
 * @param {boolean} [options.autoplay]
 * @param {object} [options.localState] Persists `{plays, heard, hidden}` across reloads and tabs.
 * @param {() => void} [options.onEnded] Called when the clip has ended at least once.
 * @param {() => void} [options.onSkip] Offered when the clip fails to load.
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement, button: HTMLElement, getMetrics: () => object}} The metrics are `plays`,
 *   `hidden` (the tab was hidden during playback) and `rt_ms` (since the first playback ended).
 */
export function createPlayer({ clip, replays, autoplay, localState, onEnded, onSkip }, signal) {
  let record = { plays: 0, heard: false, hidden: false };
  let isAutoplayPending = autoplay && !localState?.get()?.plays;
  let isLoaded = false;
  let isPlayRequested = false;
  let isPlaying = false;
  let hasEnded = false;
  let firstEndTime = null;

  const attributes = { type: "button", "data-action": "play", "data-focus": true, "aria-keyshortcuts": "R" };
  const button = createElement("button.play", attributes, ["ring", "play", "sound", "replay"].map(createIcon));
  button.addEventListener("click", requestPlay);
  button.style.setProperty("--seconds", `${clip.seconds}s`);
  const caption = createElement("p.caption");
  const alert = createElement("div.player-alert", { role: "alert" });

  const getRecord = () => localState?.get() ?? record;
  const isLimitReached = () => hasEnded && getRecord().plays > replays;
  function updateRecord(changes) {
    record = { ...getRecord(), ...changes };
    localState?.set(record);
  }

  function renderIdleState() {
    const { plays, heard } = getRecord();
    const label = translateMessage(heard ? "replay" : "play");
    button.dataset.state = heard ? "ended" : isAutoplayPending ? "scheduled" : "ready";
    button.setAttribute("aria-label", label);
    button.setAttribute("aria-disabled", isLimitReached());
    if (isLimitReached()) caption.textContent = translateMessage("no_replays");
    else if (!isLoaded || isAutoplayPending) caption.textContent = translateMessage(isLoaded ? "listening" : "loading");
    else {
      const count = Math.max(1, replays + 1 - plays);
      const text = heard && count < Infinity ? translateMessage("replays_left", { count }) : label;
      caption.replaceChildren(text, createKeyHint("R"));
    }
    if (heard) onEnded?.();
  }

  async function requestPlay() {
    if (isPlaying || signal.aborted) return;
    isPlayRequested = true;
    isAutoplayPending = false;
    if (!isLoaded || isLimitReached()) return renderIdleState();
    isPlaying = true;
    alert.replaceChildren();
    try {
      if (await playClip(clip, signal, recordStart)) recordEnd();
    } catch {
      alert.replaceChildren(createMessage("p", "sound_blocked"));
    }
    isPlaying = false;
    if (!signal.aborted) renderIdleState();
  }

  /** The button's label and the focus do not change, so a screen reader stays silent during the clip. */
  function recordStart() {
    updateRecord({ plays: getRecord().plays + 1, hidden: getRecord().hidden || document.hidden });
    button.dataset.state = "playing";
    caption.textContent = translateMessage("listening");
  }

  function recordEnd() {
    if (!getRecord().heard) firstEndTime = { monotonic: performance.now(), wallClock: Date.now() };
    hasEnded = true;
    updateRecord({ heard: true });
  }

  /** Offer to skip only if this clip alone fails. If the study is unavailable, every trial would be skipped. */
  async function showLoadFailure({ code }) {
    const key = code === "storage" ? "clip_unavailable" : (await isStudyReachable()) ? "clip_failed" : "clip_offline";
    if (alert.firstChild?.textContent === translateMessage(key)) return;
    alert.replaceChildren(createMessage("p", key));
    if (key === "clip_failed") alert.append(createButton("skip", "skip", onSkip, "secondary"));
  }

  async function loadAndAutoplay() {
    const autoplayDelay = sleep(AUTOPLAY_DELAY_MS);
    for (let attempt = 1; !isLoaded; attempt++) {
      try {
        await loadClip(clip, attempt);
        isLoaded = true;
      } catch (error) {
        if (attempt >= FAILURES_BEFORE_ALERT && !getRecord().heard) await showLoadFailure(error);
        await sleep(getRetryDelay(attempt - 1), signal);
      }
    }
    signal.throwIfAborted();
    alert.replaceChildren();
    renderIdleState();
    if (isPlayRequested) return requestPlay();
    await autoplayDelay;
    if (!isAutoplayPending || signal.aborted) return;
    isAutoplayPending = false;
    return getRecord().plays || document.hidden || isDialogOpen() ? renderIdleState() : requestPlay();
  }

  const recordHidden = () => document.hidden && button.dataset.state === "playing" && updateRecord({ hidden: true });
  document.addEventListener("visibilitychange", recordHidden, { signal });
  addShortcut("R", requestPlay, signal);
  renderIdleState();
  loadAndAutoplay().catch(ignoreAbort);

  const getMetrics = () => ({
    plays: getRecord().plays,
    hidden: getRecord().hidden,
    rt_ms: getElapsedMs(firstEndTime),
  });
  return { element: createElement("div.player", button, caption, alert), button, getMetrics };
}

/** Return undefined without `startTime`, or if the device slept, which pauses only the monotonic clock. */
function getElapsedMs(startTime) {
  if (!startTime) return undefined;
  const elapsedMs = performance.now() - startTime.monotonic;
  return Math.abs(Date.now() - startTime.wallClock - elapsedMs) < MAX_CLOCK_DRIFT_MS
    ? Math.round(elapsedMs)
    : undefined;
}
