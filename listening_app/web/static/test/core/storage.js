/** @file Key-value stores, scoped to the study. Keys and value formats must stay readable across releases. */

export const STUDY_ID = document.documentElement.dataset.study;
const KEY_PREFIX = `earbench:${STUDY_ID}:`;

// history.state survives a reload even if the browser blocks all storage.
const tabEntries = new Map(history.state?.[KEY_PREFIX]);
const saveTabEntries = () => ignoreErrors(() => history.replaceState({ [KEY_PREFIX]: [...tabEntries] }, ""));
addEventListener("popstate", saveTabEntries); // Overwrite the stale state of an earlier history entry.

/** Values of this tab only. */
export const tabStore = {
  get: (key) => tabEntries.get(key),
  set(key, value) {
    tabEntries.set(key, value);
    saveTabEntries();
  },
  remove: (key) => tabEntries.delete(key) && saveTabEntries(),
};

/** Values shared by all tabs. Falls back to `tabStore` if localStorage is blocked or full. */
export const deviceStore = {
  get: (key) => tabStore.get(key) ?? ignoreErrors(() => JSON.parse(localStorage.getItem(KEY_PREFIX + key))),
  set(key, value) {
    try {
      localStorage.setItem(KEY_PREFIX + key, JSON.stringify(value));
      tabStore.remove(key);
    } catch {
      tabStore.set(key, value);
    }
  },
  remove(key) {
    tabStore.remove(key);
    ignoreErrors(() => localStorage.removeItem(KEY_PREFIX + key));
  },
  /** Return the sorted keys that start with `prefix`. */
  listKeys(prefix) {
    const storedKeys = (ignoreErrors(() => Object.keys(localStorage)) ?? []).filter((key) =>
      key.startsWith(KEY_PREFIX),
    );
    const keys = new Set([...storedKeys.map((key) => key.slice(KEY_PREFIX.length)), ...tabEntries.keys()]);
    return [...keys].filter((key) => key.startsWith(prefix)).sort();
  },
  /** Call `onChange(value)` when another tab sets a key that starts with `prefix`; null if it removes one. */
  watchKeys(prefix, onChange, signal) {
    const onStorage = ({ key, newValue }) => key?.startsWith(KEY_PREFIX + prefix) && onChange(JSON.parse(newValue));
    addEventListener("storage", onStorage, { signal });
  },
};

/** Return 128 random bits as hexadecimal. `crypto.randomUUID` is unavailable on plain HTTP. */
export function generateRandomKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function ignoreErrors(callback) {
  try {
    return callback();
  } catch {
    return undefined;
  }
}
