// Keys, drafts, and pages that keep themselves current. All else works without a script.
"use strict";

const note = document.querySelector("[name=note]");
// The key that made a choice, and any spaces after it. If more follows, they were the start of a note.
let typed = "";

document.addEventListener("keydown", (event) => {
  const isField = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (event.key === "Escape") {
    if (isField) event.target.blur();
    else unchoose();
    typed = "";
    keepInView(null);
    document.querySelector(":checked[data-key]")?.focus();
  }
  if (isField || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Backspace") unchoose();
  // On a choice, an arrow that is meant to scroll would turn Reject into Approve.
  if (event.key.startsWith("Arrow") && event.target.type === "radio") {
    event.preventDefault();
    scrollBy(0, { ArrowDown: 40, ArrowUp: -40 }[event.key] ?? 0);
  }
  // Arrows, because any letter could be the start of a note.
  if (event.key === "ArrowRight" && !event.shiftKey) stepThroughFindings(1);
  if (event.key === "ArrowLeft" && !event.shiftKey) stepThroughFindings(-1);
  // An accent or an input method begins with a key that has a long name.
  if (event.key.length > 1 && !["Dead", "Process"].includes(event.key)) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (event.key === " ") {
    if (!typed) return;
    event.preventDefault();
    typed += " ";
    scrollBy(0, innerHeight / 2);
  } else if (control && (!typed || event.repeat)) {
    event.preventDefault();
    if (event.repeat) return;
    control.focus();
    // Beside a note, a letter only chooses. Enter acts, so that no word can decide or skip a text.
    if (!note || control.type === "radio") control.click();
    if (note) typed = event.key;
  } else if (note) {
    note.value += typed;
    unchoose();
    note.focus();
  }
});

// A click on the note, or on a choice, ends whatever the last key began.
document.addEventListener("pointerdown", () => (typed = ""));

// On a small screen, the text may start below the buttons. Choosing then shows it instead.
const text = document.querySelector("#text .prose");
const bar = document.querySelector(".decision");
let hasBeenSeen = false;
function isSeen() {
  const { top, bottom } = text.getBoundingClientRect();
  return (hasBeenSeen ||= bottom > 0 && Math.min(bottom, top + 60) <= bar.getBoundingClientRect().top);
}
if (text) {
  addEventListener("scroll", isSeen);
  bar.addEventListener("click", (event) => {
    if (event.target.type !== "radio" || isSeen()) return;
    event.preventDefault();
    text.scrollIntoView();
  });
}

// While the page scrolls to a finding's place in the text, the style keeps that finding on screen.
const findings = [...document.querySelectorAll(".finding")];
let position = -1;

function keepInView(finding) {
  for (const card of findings) card.classList.toggle("current", card === finding);
  if (finding) position = findings.indexOf(finding);
}

function stepThroughFindings(step) {
  if (findings.length === 0) return;
  const from = position < 0 && step < 0 ? 0 : position;
  const finding = findings.at((from + step) % findings.length);
  keepInView(finding);
  location.replace(finding.querySelector(".place").href);
  // Following the link took the focus, and Enter must still confirm a choice.
  document.querySelector(":checked[data-key]")?.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const finding = event.target.closest(".finding");
  if (event.target.closest(".place")) keepInView(finding);
  else if (!finding?.matches(".current") && !event.target.closest(".decision")) keepInView(null);
});

function unchoose() {
  typed = "";
  if (document.activeElement.matches("a[data-key]")) document.activeElement.blur();
  for (const choice of document.querySelectorAll(":checked[data-key]")) choice.checked = false;
}

// The second click of two may land on the next page, where another button is in that place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, .button")) event.preventDefault();
});

// What was typed outlasts a lapsed sign-in, a refusal or the marking of a finding. It is kept under
// its writer's token, so that the next person to sign in does not get it.
const field = document.querySelector("[data-draft]");
const draft = field && `${document.querySelector("[data-viewer]").dataset.viewer} ${field.dataset.draft}`;
if (field) field.value = sessionStorage.getItem(draft) || field.value;
if (!document.querySelector("[data-keeps-draft]")) sessionStorage.clear();
const savedNote = document.querySelector("#decided .note")?.textContent.trim();
if (note && note.value.trim() === savedNote) note.value = "";
document.addEventListener("submit", () => {
  if (field) sessionStorage.setItem(draft, field.value);
});

// Replaces only what differs, so that the focus, a selection and a half-filled field stay.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const isAlike = shown.hasChildNodes() && shown.childNodes.length === fresh.childNodes.length;
  if (!isAlike || !shown.cloneNode().isEqualNode(fresh.cloneNode())) return shown.replaceWith(fresh);
  [...fresh.childNodes].forEach((node, at) => update(shown.childNodes[at], node));
}

// A new row replaces its whole table. A field that is in use is then put back into its own form.
function sparingFields(change) {
  const focused = document.activeElement;
  const fields = () => [...document.querySelectorAll("main form input:not([type=hidden])")];
  const nameOf = (field) => `${field.form.action} ${field.name}`;
  const inUse = fields().filter((field) => field === focused || field.value !== field.defaultValue);
  const spared = new Map(inUse.map((field) => [nameOf(field), field]));
  change();
  for (const field of fields()) {
    const old = spared.get(nameOf(field));
    if (!old || old.isConnected) continue;
    field.replaceWith(old);
    if (old === focused) old.focus({ preventScroll: true });
  }
}

async function keepCurrent() {
  for (let live; (live = document.querySelector("[data-refresh]")); ) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * live.dataset.refresh));
    if (document.hidden) continue;
    const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) }).catch(() => null);
    if (response?.status === 401) return location.reload();
    const html = response?.ok && (await response.text().catch(() => null));
    const main = document.querySelector("main");
    if (!html) {
      main.classList.add("stale");
      continue;
    }
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
    if (fresh.querySelector("[data-key]")) return location.reload();
    sparingFields(() => update(main, fresh));
  }
}

keepCurrent();
