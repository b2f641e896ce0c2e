// @ts-check
// Lets the user go on working while the wizard waits for the server.
//
// An action sends the whole form, and its answer replaces the form. So only one
// is under way at a time, and what the user does meanwhile is kept:
//   - another action waits its turn;
//   - a change to a field makes the answer stale, so the action is sent again;
//   - keys that are meant for a field which the answer will bring are held for it.

import { all, on, onHtmx } from "./dom.js";
import { focusNext, pressEnter } from "./keyboard.js";

/**
 * The action that is under way.
 * @type {{xhr: XMLHttpRequest, again: () => void, stale: boolean} | null}
 */
let pending = null;

/** @type {(() => void)[]} */
const waiting = [];

/** Whether keys are held, and whether the user has gone to a field of their own choice. */
let holding = false, wandered = false;

/**
 * What the row of a button is about, which outlasts its place in the list.
 * @param {Element} button
 */
function subjectOf(button) {
  const row = button.closest(".globs li, .list li, .layout tr");
  return row?.querySelector("input")?.value ?? row?.querySelector("b")?.textContent;
}

/**
 * Returns a function that clicks a button, or the one that has taken its place by then.
 * @param {Element} button
 */
function clickLater(button) {
  const subject = subjectOf(button);
  return () => {
    const alike = all(`[data-action="${button.getAttribute("data-action")}"]`);
    const rows = alike.filter((other) => subjectOf(other) === subject);
    const same = alike.find((other) => other === button) ?? rows.find((other) => other.getAttribute("hx-post") === button.getAttribute("hx-post"));
    (same ?? (subject === undefined ? undefined : rows[0]))?.click();
  };
}

/**
 * Returns a function that puts the caret back in a field, or in the one that has taken its place.
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 */
function focusLater(field) {
  const kindOf = (/** @type {Element} */ element) => element.getAttribute("name")?.replace(/\d+/g, "");
  return () => {
    const fields = /** @type {HTMLInputElement[]} */ (all("#wizard [name]"));
    const alike = fields.filter((other) => kindOf(other) === kindOf(field) && other.value === field.value);
    const same = alike.find((other) => other.id === field.id && other.name === field.name) ?? alike[0];
    same?.focus();
    if (field.selectionStart !== null) same?.setSelectionRange(field.selectionStart, field.selectionEnd);
  };
}

onHtmx("confirm", ({ elt }, event) => {
  if (!pending || !elt.hasAttribute("data-action")) return;
  event.preventDefault();
  waiting.push(clickLater(elt));
  holding = elt.hasAttribute("data-opens-field");
});

onHtmx("beforeSend", ({ elt, xhr }) => {
  if (!elt.hasAttribute("data-action")) return;
  pending = { xhr, again: clickLater(elt), stale: false };
  holding ||= !wandered && elt.hasAttribute("data-opens-field");
  xhr.addEventListener("loadend", () => {
    pending = null;
    // Without the answer, held keys would land in the wrong field.
    if (xhr.status !== 200 || document.body.inert) waiting.length = 0;
    while (!pending && waiting.length > 0) waiting.shift()?.();
    if (!pending) holding = wandered = false;
  });
});

onHtmx("beforeSwap", (detail) => {
  if (detail.xhr !== pending?.xhr) return;
  const field = document.activeElement;
  if (pending.stale) {
    detail.shouldSwap = false;
    waiting.unshift(pending.again);
  } else if (wandered && (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement)) {
    waiting.push(focusLater(field));
  }
});

on("input", "#wizard [name]", () => {
  if (pending) pending.stale = wandered = true;
});

on("pointerdown", "#wizard [name]", () => {
  if (pending) [holding, wandered] = [false, true];
});

/** @param {string} text */
const typeLater = (text) => () => document.execCommand("insertText", false, text);

/**
 * @param {Event} event
 * @param {(() => void) | undefined} replay
 */
function hold(event, replay) {
  if (!pending || !holding || !replay) return;
  event.preventDefault();
  event.stopPropagation();
  waiting.push(replay);
}

// These listen on the window, to come before the document's own handlers.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  /** @type {Record<string, () => void>} */
  const keys = { Enter: pressEnter, Tab: () => focusNext(event.shiftKey ? -1 : 1), Backspace: () => document.execCommand("delete") };
  // A field gets its text through beforeinput, but a button has no such event.
  hold(event, event.key.length === 1 && event.target instanceof HTMLButtonElement ? typeLater(event.key) : keys[event.key]);
}, true);
addEventListener("beforeinput", (event) => hold(event, event.data ? typeLater(event.data) : undefined), true);
addEventListener("paste", (event) => hold(event, typeLater(event.clipboardData?.getData("text") ?? "")), true);
