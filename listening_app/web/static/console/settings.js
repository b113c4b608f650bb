// Submits the Settings form without leaving the page, so that no failure loses what was typed. Keeps the
// unsaved form in localStorage, and updates the previews.

const PREVIEW_DELAY_MS = 300;
const REQUEST_TIMEOUT_MS = 30_000;
const FAILURE_BY_STATUS = {
  401: "Your session has ended. Sign in again in another tab, with a link from “earbench console STUDY”, then press Save here.",
  413: "The texts are too long. Shorten them, and press Save again.",
};
const NETWORK_FAILURE = "The server did not answer. Once it is running, press Save again.";

const getForm = () => document.getElementById("settings");
const draftKey = `earbench-settings-draft-${getForm().dataset.study}`;
let isUnsaved = false;
let previewTimer;
let latestRequestId = 0;

function serializeForm(submitter) {
  return new URLSearchParams(new FormData(getForm(), submitter));
}

/** Run `operation` on localStorage, which may be blocked or full. The form works without it. */
function accessStorage(operation) {
  try {
    return operation(localStorage);
  } catch {
    return null;
  }
}

function storeDraft() {
  const fields = serializeForm();
  fields.delete("form_key");
  accessStorage((storage) => storage.setItem(draftKey, fields));
  isUnsaved = true;
}

function deleteDraft() {
  accessStorage((storage) => storage.removeItem(draftKey));
  isUnsaved = false;
}

async function requestPage(options) {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const response = await fetch(location.pathname, { ...options, signal });
  return { status: response.status, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

/** Post `fields`. After a new sign-in the CSRF token is outdated, so get the current one and post again. */
async function postFields(fields) {
  const postWithToken = (token) => {
    fields.set("form_key", token);
    return requestPage({ method: "POST", body: fields });
  };
  const result = await postWithToken(getForm().elements.form_key.value);
  if (result.status !== 403) return result;
  const token = (await requestPage()).page.querySelector("[name=form_key]")?.value ?? "";
  getForm().elements.form_key.value = token;
  return postWithToken(token);
}

/** Submit `fields`, and show the form that comes back. After any other outcome, leave the form as it is. */
async function submitFields(fields) {
  const focusedElement = document.activeElement;
  clearTimeout(previewTimer);
  latestRequestId += 1;
  getForm().inert = true; // What is typed now would be missing from the response.
  const { status, page } = await postFields(fields).catch(() => ({}));
  getForm().inert = false;
  if (page?.getElementById("settings")) {
    replaceForm(page);
    return true;
  }
  const reason = FAILURE_BY_STATUS[status] ?? page?.querySelector("main > .warning, #alerts .warning")?.textContent;
  const textContent = `Nothing was saved, and what you typed is kept. ${reason ?? NETWORK_FAILURE}`;
  Object.assign(document.getElementById("failure"), { hidden: false, textContent });
  focusedElement?.focus();
  return false;
}

function replaceForm(page) {
  const form = page.getElementById("settings");
  const oldDetails = [...getForm().querySelectorAll("details")];
  for (const [index, details] of form.querySelectorAll("details").entries()) {
    // Saving renames new items without moving them.
    const isSaveResponse = form.dataset.state !== "edited";
    details.open = (document.getElementById(details.id) ?? (isSaveResponse && oldDetails[index]))?.open ?? false;
  }
  const { scrollY } = window;
  for (const selector of ["#settings", "#alerts", "header strong"]) {
    document.querySelector(selector).replaceWith(page.querySelector(selector));
  }
  scrollTo(0, scrollY);
  revealErrors();
  if (form.dataset.state === "saved") deleteDraft();
  else storeDraft();
  const target = document.getElementById("summary") ?? document.getElementById(form.dataset.focus);
  if (target) focusElement(target);
  else document.getElementById("status").focus({ preventScroll: true });
}

function revealElement(element) {
  for (let details = element.closest("details"); details; details = details.parentElement.closest("details")) {
    details.open = true;
  }
}

function revealErrors() {
  getForm().querySelectorAll(".errors").forEach(revealElement);
  // Name each error's field in the summary, by the label that the page gives it.
  for (const link of document.querySelectorAll("#summary a")) {
    const field = getLinkTarget(link);
    const label = field?.labels?.[0] ?? field?.querySelector("legend");
    if (label) link.prepend(`${label.textContent.trim()}: `);
  }
}

function focusElement(element) {
  revealElement(element);
  element.focus();
}

const getLinkTarget = (link) => document.getElementById(link.getAttribute("href").slice(1));

async function updatePreviews() {
  latestRequestId += 1;
  const requestId = latestRequestId;
  const { page } = await postFields(serializeForm()).catch(() => ({}));
  if (requestId !== latestRequestId) return;
  for (const element of document.querySelectorAll("[data-preview]")) {
    const replacement = page?.getElementById(element.id);
    if (!replacement || replacement.isEqualNode(element)) continue;
    const { scrollTop } = element.querySelector(".preview");
    element.replaceWith(replacement);
    replacement.querySelector(".preview").scrollTop = scrollTop;
  }
}

async function restoreDraft() {
  const draft = accessStorage((storage) => storage.getItem(draftKey));
  if (!draft) return;
  document.getElementById("discard").hidden = false;
  if (await submitFields(new URLSearchParams(draft))) {
    document.getElementById("status").textContent = "Not saved yet. These are your changes from before.";
  }
}

document.addEventListener("submit", (event) => {
  if (event.target !== getForm()) return;
  event.preventDefault();
  submitFields(serializeForm(event.submitter));
});

document.addEventListener("input", () => {
  storeDraft();
  Object.assign(document.getElementById("status"), { className: "unsaved", textContent: "Not saved yet." });
  document.getElementById("discard").hidden = false;
  clearTimeout(previewTimer);
  previewTimer = setTimeout(updatePreviews, PREVIEW_DELAY_MS);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("#summary a");
  if (link && getLinkTarget(link)) {
    event.preventDefault();
    focusElement(getLinkTarget(link));
  } else if (event.target.id === "discard" && confirm("Discard your unsaved changes?")) {
    deleteDraft();
    location.reload();
  }
});

addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());

revealErrors();
await restoreDraft();
const linkedField = document.getElementById(location.hash.slice(1));
if (linkedField) focusElement(linkedField);
