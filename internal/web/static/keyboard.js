// @ts-check
// Keeps the focus in a sensible place while parts of a page are replaced, and
// makes the wizard's tree one tab stop, since a folder has hundreds of rows.

import { all, byID, on, onHtmx } from "./dom.js";

/** @param {string} selector */
const usable = (selector) => all(selector).filter((element) => !element.matches(":disabled") && element.checkVisibility());

const controls = () => usable(`${byID("editor")?.matches("[open]") ? "#editor" : "main"} :is(a[href], button, input, select, textarea, summary, [tabindex="0"])`);

const rows = () => usable(".picker :is(input, button)");

/**
 * The control that had the focus before the latest swap, and its place among the others.
 * @type {{element: Element, at: number} | null}
 */
let held = null;

onHtmx("beforeSwap", () => {
  const element = document.activeElement;
  held = element?.matches(":focus-visible") ? { element, at: controls().findIndex((control) => control === element) } : null;
});

/** Focuses what the server names or, if the focused control has gone, the one that took its place. */
export function placeFocus() {
  const request = document.querySelector("[data-focus]");
  if (request) {
    const named = byID(request.getAttribute("data-focus") ?? "");
    named?.focus();
    if (named instanceof HTMLInputElement && named.closest(".layout")) named.select(); // its name is only a stand-in
    request.removeAttribute("data-focus");
  }
  if (held && held.at >= 0 && !held.element.isConnected && document.activeElement === document.body) {
    const left = controls();
    left[Math.min(held.at, left.length - 1)]?.focus();
  }
  held = null;
  keepTabStop();
}

on("focusin", ".picker :is(input, button)", (row) => {
  for (const other of all('.picker [tabindex="0"]')) other.tabIndex = -1;
  row.tabIndex = 0;
});

/** The tree's tab stop may have been swapped away, or hidden in a closed folder. */
function keepTabStop() {
  if (usable('.picker [tabindex="0"]').length === 0) all(".picker input")[0]?.setAttribute("tabindex", "0");
}

on("toggle", ".picker details", keepTabStop);

on("keydown", ".picker :is(input, button, summary)", (control, event) => {
  if (!(event instanceof KeyboardEvent) || event.altKey || event.ctrlKey || event.metaKey) return;
  const row = control.matches("summary") ? control.parentElement?.previousElementSibling : control;
  const shown = rows();
  const at = shown.findIndex((other) => other === row);
  const folder = row?.nextElementSibling instanceof HTMLDetailsElement ? row.nextElementSibling : null;
  const parent = row?.closest(".picker details")?.previousElementSibling;
  switch (event.key) {
    case "ArrowDown": shown[at + 1]?.focus(); break;
    case "ArrowUp": shown[at - 1]?.focus(); break;
    case "Home": shown[0].focus(); break;
    case "End": shown.at(-1)?.focus(); break;
    case "ArrowRight": if (folder) folder.open = true; break;
    case "ArrowLeft":
      if (folder?.open) folder.open = false;
      else if (parent instanceof HTMLElement) parent.focus();
      break;
    default: return;
  }
  event.preventDefault();
});

/** Does what Enter does in the focused field: in a list, it adds a row. */
export function pressEnter() {
  byID(document.activeElement?.closest("[data-enter]")?.getAttribute("data-enter") ?? "")?.click();
}

on("keydown", "[data-enter] input", (_, event) => {
  if (event instanceof KeyboardEvent && event.key === "Enter") pressEnter();
});

/**
 * Does what Tab does, or with -1 Shift+Tab.
 * @param {number} step
 */
export function focusNext(step) {
  const order = controls();
  const next = order[order.findIndex((control) => control === document.activeElement) + step];
  next?.focus();
  if (next instanceof HTMLInputElement) next.select();
}
