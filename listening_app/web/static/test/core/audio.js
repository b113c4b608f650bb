/**
 * @file Downloading and playing clips with Web Audio.
 * @typedef {{audio: string, seconds: number}} Clip Its URL and expected duration.
 */

import { fetchWithTimeout } from "./api.js";
import { sleep } from "./async.js";

const PRELOAD_COUNT = 10;
const DOWNLOAD_TIMEOUT_MS = 20_000;
const RESUME_TIMEOUT_MS = 2500;
const STALL_TIMEOUT_MS = 4000;
const DURATION_TOLERANCE_SECONDS = 0.005;

/** `active` is the AbortController of the current playback, or null. Emits "stop". */
export const playbackState = Object.assign(new EventTarget(), { active: null });

const downloadsByUrl = new Map();
let sharedContext = null;
let preloadQueue = [];

function getAudioContext() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // Overrides an iPhone's silent switch.
  sharedContext ??= new AudioContext();
  return sharedContext;
}

// A context resumes only during a user gesture, which may come one screen before the clip.
const resumeContext = () => sharedContext?.state !== "running" && sharedContext?.resume().catch(() => {});
for (const type of ["click", "keydown"]) addEventListener(type, resumeContext, true);

// Decoding resamples to the context's rate and detaches the buffer, hence the copy.
const decodeAudio = (bytes) => getAudioContext().decodeAudioData(bytes.slice(0));

/**
 * Resolve with the bytes of `clip`, cached, once its duration is verified.
 * @param {Clip} clip
 * @param {number} [attempt] From 1; multiplies the timeout.
 * @throws {Error} With the server's error `code`, if it sent one.
 */
export function loadClip(clip, attempt = 1) {
  if (!downloadsByUrl.has(clip.audio)) {
    const download = downloadClip(clip, attempt);
    download.catch(() => downloadsByUrl.delete(clip.audio));
    downloadsByUrl.set(clip.audio, download);
  }
  return downloadsByUrl.get(clip.audio);
}

async function downloadClip({ audio, seconds }, attempt) {
  const response = await fetchWithTimeout(audio, DOWNLOAD_TIMEOUT_MS * attempt);
  if (!response.ok) throw Object.assign(new Error(`HTTP ${response.status}`), { code: (await response.json()).error });
  const bytes = await response.arrayBuffer();
  const { duration } = await decodeAudio(bytes);
  if (Math.abs(duration - seconds) > DURATION_TOLERANCE_SECONDS)
    throw new Error(`Expected ${seconds} s; got ${duration} s.`);
  return bytes;
}

/** Download the first of `clips` and the next PRELOAD_COUNT sequentially, and evict all others from the cache. */
export async function preloadClips(clips) {
  const queue = clips.slice(0, 1 + PRELOAD_COUNT);
  preloadQueue = queue;
  for (const url of downloadsByUrl.keys()) {
    if (!queue.some((clip) => clip.audio === url)) downloadsByUrl.delete(url);
  }
  for (const clip of queue) {
    if (preloadQueue === queue) await loadClip(clip).catch(() => {}); // The player retries a failed download.
  }
}

/**
 * Play `clip`, stopping any other playback.
 * @param {Clip} clip
 * @param {AbortSignal} signal Stops the playback.
 * @param {() => void} onStart
 * @returns {Promise<boolean>} Whether it played to the end. Rejects if audio is blocked or interrupted.
 */
export async function playClip(clip, signal, onStart) {
  const context = await getRunningContext();
  const buffer = await decodeAudio(await loadClip(clip));
  if (signal.aborted) return false;
  playbackState.active?.abort();
  const playback = new AbortController();
  playbackState.active = playback;
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(context.destination);
  let watchdog;
  try {
    return await new Promise((resolve, reject) => {
      const options = { signal: playback.signal };
      const onInterruption = () => reject(new Error(`Playback was interrupted with state=${context.state}.`));
      playback.signal.addEventListener("abort", () => resolve(false));
      signal.addEventListener("abort", () => resolve(false), options);
      source.addEventListener("ended", () => resolve(true), options);
      context.addEventListener("statechange", () => context.state === "running" || onInterruption(), options);
      watchdog = watchForStall(context, onInterruption);
      source.start();
      onStart();
    });
  } finally {
    clearInterval(watchdog);
    playback.abort();
    source.disconnect();
    if (playbackState.active === playback) playbackState.active = null;
    playbackState.dispatchEvent(new Event("stop"));
  }
}

/** Discard `context` if its `currentTime` stops advancing, which can happen with state="running". */
function watchForStall(context, onStall) {
  let previousTime = context.currentTime;
  return setInterval(() => {
    if (context.currentTime === previousTime) {
      onStall();
      discardContext(context);
    }
    previousTime = context.currentTime;
  }, STALL_TIMEOUT_MS);
}

async function getRunningContext() {
  const context = getAudioContext();
  // If audio is blocked, resume() never settles.
  if (context.state !== "running") await Promise.race([resumeContext(), sleep(RESUME_TIMEOUT_MS)]);
  if (context.state === "running") return context;
  discardContext(context);
  throw new Error(`The AudioContext did not start within ${RESUME_TIMEOUT_MS} ms.`);
}

/** Close a stuck context, as on an iPhone after a call, so that the next gesture creates a new one. */
function discardContext(context) {
  if (sharedContext === context) sharedContext = null;
  context.close().catch(() => {});
}
