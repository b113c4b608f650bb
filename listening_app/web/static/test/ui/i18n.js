/** @file The study's texts and number formats in the participant's language. */

let study = { wording: {}, labels: {} };
let locale;

/** Use the language and texts of `pageContent`, the server's JSON for a study, from now on. */
export function setLanguage(pageContent) {
  study = pageContent;
  locale = study.language.replaceAll("_", "-");
  Object.assign(document.documentElement, { lang: locale, dir: study.direction });
  try {
    Intl.getCanonicalLocales(locale);
  } catch {
    locale = undefined; // A study's language code need not be valid BCP 47.
  }
}

/** Return the text for `key` in the language file's [page] table, with `{name}` replaced by `values[name]`. */
export const translateMessage = (key, values = {}) =>
  (study.wording[key] ?? "").replace(/\{(\w+)\}/g, (placeholder, name) => values[name] ?? placeholder);

/** Return the study's title, translated if the language file has a translation. */
export const getStudyTitle = () => study.wording[`title: ${study.title}`] ?? study.title;

/** Return the label of the response `code`. */
export const getLabel = (code) => study.labels[code]?.label ?? code;

/** Return the definition of the response `code`. */
export const getDefinition = (code) => study.labels[code].definition;

/** Format the integers `count / total` as a whole percentage, half up. Multiplying first keeps ties exact. */
export const formatPercent = (count, total) =>
  (Math.round((100 * count) / total) / 100).toLocaleString(locale, { style: "percent" });

/** Format an ISO 8601 `timestamp` in the device's time zone. */
export const formatTimestamp = (timestamp) =>
  new Date(timestamp).toLocaleString(locale, { dateStyle: "long", timeStyle: "long" });
