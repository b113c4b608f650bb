// Signs in with the token in the URL's fragment, keeps [data-live] elements current, and follows jobs.

const REFRESH_INTERVAL_MS = 5000;
const JOB_INTERVAL_MS = 500;
const REQUEST_TIMEOUT_MS = 15000;

const offlineNotice = document.querySelector("#offline p");
let lastRefreshTime = new Date();

function submitSignInToken() {
  const token = location.hash.slice(1);
  const form = document.getElementById("sign-in");
  if (!token || !form) return;
  history.replaceState(null, "", location.pathname);
  form.elements.link.value = token;
  form.submit();
}

/** Replace each [data-live] element by its counterpart in the page at `url`. Return whether that page loaded. */
async function refreshLiveElements(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  if (response.status === 401) location.reload(); // The session has ended.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const element of document.querySelectorAll("[data-live]")) {
    const replacement = page.getElementById(element.id);
    if (!replacement || element.isEqualNode(replacement)) continue;
    const isSameState = element.dataset.job === replacement.dataset.job;
    // A running job's live children are replaced instead, so that its Stop button stays under the pointer.
    const isInUse = element.dataset.job === "running" || element.querySelector(":focus-visible");
    if (!(isSameState && isInUse)) element.replaceWith(replacement);
  }
  return response.ok;
}

function setLive(isLive) {
  if (isLive) lastRefreshTime = new Date();
  else offlineNotice.querySelector("time").textContent = lastRefreshTime.toLocaleTimeString();
  offlineNotice.hidden = isLive;
  for (const element of document.querySelectorAll("[data-offline-text]")) {
    if (!isLive) element.textContent = element.dataset.offlineText;
  }
}

/** Open the report, or save the file that the `download` query parameter names, once its job has finished. */
function deliverFinishedOutput() {
  const reportUrl = document.querySelector("[data-report-url]:has([data-job=finished])")?.dataset.reportUrl;
  if (reportUrl) return location.replace(reportUrl);
  const name = new URLSearchParams(location.search).get("download");
  const link = [...document.querySelectorAll("a[data-download]")].find(({ dataset }) => dataset.download === name);
  if (!link) return;
  history.replaceState(null, "", location.pathname + location.hash); // A reload must not save it again.
  Object.assign(document.createElement("a"), { href: link.href, download: "" }).click();
}

function hasRunningJob() {
  return document.querySelector("[data-job=running]") !== null;
}

async function pollServer() {
  const isPageLive = document.querySelector("section[data-live]") !== null;
  let pageRefreshTime = Date.now();
  while (isPageLive || hasRunningJob()) {
    await new Promise((resolve) => setTimeout(resolve, JOB_INTERVAL_MS));
    const isPageDue = isPageLive && !document.hidden && Date.now() - pageRefreshTime >= REFRESH_INTERVAL_MS;
    if (!isPageDue && !hasRunningJob()) continue;
    const isLoaded = await refreshLiveElements(isPageDue ? location.href : document.body.dataset.jobsUrl).catch(
      () => false,
    );
    if (isPageDue || !isPageLive || !isLoaded) setLive(isLoaded);
    if (isPageDue) pageRefreshTime = Date.now();
    else if (!hasRunningJob()) pageRefreshTime = 0; // Show a finished job's effects at once.
    deliverFinishedOutput();
  }
}

function pauseOtherClips({ target }) {
  for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
}

// Browsers may keep a page in the back/forward cache despite `Cache-Control: no-store`.
addEventListener("pagehide", (event) => event.persisted && document.body.replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("hashchange", submitSignInToken);
addEventListener("play", pauseOtherClips, { capture: true }); // The event does not bubble.
addEventListener("focusin", ({ target }) => target.matches(".id-list textarea") && target.select());
submitSignInToken();
deliverFinishedOutput();
await pollServer();
