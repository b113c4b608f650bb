/** @file The listener's accuracy beside each system's, each system's likeness, and their confusion matrix. */

import { fetchJson, getListenerPath, RequestError } from "../core/api.js";
import { ignoreAbort, sleep } from "../core/async.js";
import { UNDECIDED } from "./choices.js";
import { createBar, createElement, createMessage, updateLiveRegion } from "./dom.js";
import { formatPercent, getLabel, translateMessage } from "./i18n.js";
import { createLikeness } from "./likeness.js";

const POLL_INTERVAL_MS = 2000;

/** Create the results of `listener`, and update them while systems are labelling, until `signal` aborts. */
export function createResults(listener, signal) {
  const { choices } = listener.state;
  const emotions = choices.filter((code) => code !== UNDECIDED);
  const createSection = (selector, key, ...children) => {
    const description = createMessage("p.small", key, { chance: formatPercent(1, emotions.length) });
    return createElement(selector, createMessage("h2", `${key}_title`), description, children);
  };
  const scores = createElement("ul.scores");
  const status = createElement("p.small", { role: "status" });
  const matrix = createElement("div.matrix", { role: "group", tabindex: 0 });
  matrix.setAttribute("aria-label", translateMessage("confusions_title"));
  const likeness = createSection("section.stack", "likeness");
  const sections = [
    createSection("section.card.stack", "results", scores, status),
    likeness,
    createSection("section.stack", "confusions", matrix),
  ];
  const element = createElement("div.results", { hidden: true }, sections);

  // Systems are only appended, so that an open <details> or a playing clip is not replaced.
  const renderedSystems = new Set();
  function renderResults(results) {
    if (element.hidden) {
      scores.append(createScore("li.listener-score", { ...results, name: translateMessage("you") }));
      matrix.append(createConfusionTable(results.confusions, emotions, choices.includes(UNDECIDED)));
    }
    for (const system of results.systems.filter(({ name, n }) => n && !renderedSystems.has(name))) {
      renderedSystems.add(system.name);
      scores.append(createScore("li", system));
      likeness.append(createLikeness(system, results.listener_count, signal));
    }
    const statusKey = results.labelling ? "labelling" : !renderedSystems.size && "no_systems";
    updateLiveRegion(status, statusKey ? translateMessage(statusKey) : "");
    likeness.hidden = !renderedSystems.size;
    element.hidden = false;
  }

  async function pollResults() {
    for (;;) {
      const results = await fetchJson(`${getListenerPath(listener.token)}/results`, signal);
      if (results.n) renderResults(results);
      if (!results.labelling || !results.n) return;
      await sleep(POLL_INTERVAL_MS, signal);
    }
  }
  pollResults().catch((error) => error instanceof RequestError || ignoreAbort(error));
  return element;
}

function createScore(selector, { name, correct, n: total }) {
  const values = [
    createMessage("span.small", "score", { correct, total }),
    createElement("strong", formatPercent(correct, total)),
  ];
  return createElement(selector, createElement("bdi.name", name), values, createBar(correct / total));
}

function createConfusionTable(cells, emotions, hasUndecided) {
  const truths = [...emotions].sort((first, second) => getLabel(first).localeCompare(getLabel(second)));
  const responses = hasUndecided ? [...truths, UNDECIDED] : truths;
  const createRow = (truth) => {
    const counts = responses.map(
      (code) => cells.find((cell) => cell.truth === truth && cell.response === code)?.count ?? 0,
    );
    const total = counts.reduce((sum, count) => sum + count);
    const createCell = (count, index) => {
      const selector = responses[index] === truth ? "td.diagonal" : "td";
      const cell = createElement(selector, { "data-zero": !count }, `${count}`);
      cell.style.setProperty("--fraction", total ? count / total : 0);
      return cell;
    };
    return createElement("tr", createElement("th", { scope: "row" }, getLabel(truth)), counts.map(createCell));
  };
  const headings = [translateMessage("intended"), ...responses.map((code) => createElement("span", getLabel(code)))];
  const headerCells = headings.map((heading) => createElement("th", { scope: "col" }, heading));
  const header = createElement("thead", createElement("tr", headerCells));
  return createElement("table", header, createElement("tbody", truths.map(createRow)));
}
