// @ts-check
// The server decides everything. This file only mirrors its answers in the parts
// of a page that it did not send again, and does what HTML cannot.

import { afterSwap, all, byID, on, onHtmx } from "./dom.js";
import "./actions.js";
import "./draft.js";
import { placeFocus } from "./keyboard.js";

function mirror() {
  for (const button of all("[data-gate]")) {
    button.toggleAttribute("disabled", document.querySelector(`[data-blocks~="${button.dataset.gate}"]`) !== null);
  }
  tickBoxes();
  markMistakes();
  showEditor();
  numberLines();
  placeFocus();
  byID("toast")?.togglePopover(Boolean(byID("toast")?.childElementCount));
}

function tickBoxes() {
  const ticked = new Set(byID("selection")?.dataset.ticked?.split(" "));
  for (const box of all("[data-target]")) {
    if (box instanceof HTMLInputElement) box.checked = ticked.has(box.dataset.target ?? "");
  }
}

function markMistakes() {
  const fields = all("[data-field]").map((problem) => problem.dataset.field);
  for (const input of all("input[name], select[name], textarea[name]")) {
    const wrong = fields.includes(input.getAttribute("name") ?? undefined) || input.matches(".globs li:has(.problem) input");
    input.ariaInvalid = wrong ? "true" : null;
    if (wrong) input.closest("details")?.setAttribute("open", "");
  }
}

function showEditor() {
  const editor = byID("editor");
  if (!(editor instanceof HTMLDialogElement)) return;
  if (editor.childElementCount === 0) editor.close();
  else if (!editor.open) editor.showModal();
}

function numberLines() {
  const [text, gutter] = [byID("json"), byID("gutter")];
  if (!(text instanceof HTMLTextAreaElement) || !gutter) return;
  gutter.textContent = text.value.split("\n").map((_, i) => i + 1).join("\n");
  gutter.scrollTop = text.scrollTop;
}

afterSwap(mirror);
on("input", "#json", numberLines);
on("scroll", "#json", numberLines);
mirror();

// An answer to what the user has since changed must not show, and its listing can stop.
/** @type {WeakMap<Element, XMLHttpRequest>} */
const disposable = new WeakMap();
onHtmx("beforeSend", ({ elt, xhr }) => {
  if (elt.hasAttribute("data-disposable")) disposable.set(elt, xhr);
});
onHtmx("beforeCleanupElement", ({ elt }) => {
  const xhr = disposable.get(elt);
  if (!xhr || xhr.readyState === XMLHttpRequest.DONE) return;
  xhr.onabort = null; // htmx would log it as an error
  xhr.abort();
});

// A second click while the next page loads would save or run a thing twice.
onHtmx("beforeOnLoad", ({ xhr }) => {
  if (xhr.getResponseHeader("HX-Redirect")) document.body.inert = true;
});
addEventListener("pageshow", () => (document.body.inert = false));

// The second half of a double-click would hit whatever the first has put in its place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("a, button, summary, .check, [type=checkbox]")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

const retryDelay = 2000;

for (const failure of ["sendError", "responseError", "timeout"]) {
  onHtmx(failure, ({ elt }) => {
    const message = byID("offline");
    if (message instanceof HTMLTemplateElement) byID("toast")?.replaceChildren(message.content.cloneNode(true));
    byID("toast")?.firstElementChild?.classList.add("offline");
    // A part that loads by itself has no button to try again with.
    if (elt.matches(".lazy, [data-disposable]")) setTimeout(() => elt.dispatchEvent(new Event("retry")), retryDelay);
    mirror();
  });
}

onHtmx("afterOnLoad", ({ xhr }) => {
  if (xhr.status !== 200 || !document.querySelector("#toast .offline")) return;
  byID("toast")?.replaceChildren();
  byID("toast")?.togglePopover(false);
});

for (const name of ["click", "input"]) {
  on(name, "body", () => {
    if (getSelection()?.toString()) return; // the message is being copied
    byID("toast")?.replaceChildren();
    byID("toast")?.togglePopover(false);
  });
}

on("submit", "#wizard", (_, event) => event.preventDefault());

on("cancel", "#editor", (_, event) => {
  event.preventDefault();
  byID("cancel-globs")?.click();
});

on("click", "[data-line]", ({ dataset }) => {
  const text = byID("json");
  if (!(text instanceof HTMLTextAreaElement)) return;
  const above = text.value.split("\n").slice(0, Number(dataset.line) - 1);
  const at = above.reduce((sum, line) => sum + line.length + 1, Number(dataset.column) - 1);
  text.setSelectionRange(at, at + 1);
  text.focus();
});

on("click", "[data-copy]", async (button) => {
  const code = byID(button.dataset.copy ?? "");
  if (!code) return;
  getSelection()?.selectAllChildren(code); // without HTTPS there is no clipboard, and this is all
  await navigator.clipboard?.writeText(code.textContent ?? "");
});

on("click", "#signout", () => sessionStorage.clear());

on("click", "#theme", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  document.cookie = `sluice_theme=${root.theme}; path=/; max-age=31536000; samesite=lax`;
});
