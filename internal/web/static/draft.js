// @ts-check
// Keeps the wizard's form in the tab's storage, so that a reload, the Back
// button or a new sign-in finds it again. A link to the wizard starts afresh.

import { afterSwap, byID, on, onHtmx } from "./dom.js";

/**
 * @typedef {object} Htmx
 * @property {(method: string, path: string, options: {target: Element, values: FormData}) => Promise<void>} ajax
 */

const key = `draft ${location.pathname}`;
// This is set while the user is away to sign in again.
const resumeKey = `resume ${location.pathname}`;

// No field is meant for credentials, but a URL's login or query can hold them, and so can pasted JSON.
const mayHoldSecret = /:\/\/[^\s"]*[:?]|"credentials"/i;

/** @param {HTMLFormElement} form */
function keep(form) {
  const fields = Array.from(new FormData(form), ([name, value]) => [name, String(value)]);
  if (!fields.some(([, value]) => mayHoldSecret.test(value))) sessionStorage.setItem(key, JSON.stringify(fields));
}

/**
 * Has the server render the form that was kept.
 * @param {HTMLFormElement} form
 */
async function restore(form) {
  /** @type {[string, string][]} */
  const fields = JSON.parse(sessionStorage.getItem(key) ?? "[]");
  if (fields.length === 0) return;
  const values = new FormData();
  for (const [name, value] of fields) values.append(name, value);
  const { htmx } = /** @type {typeof window & {htmx: Htmx}} */ (window);
  form.inert = true; // whatever is typed now would be replaced
  onHtmx("beforeSwap", ({ xhr }) => {
    if (xhr.responseURL.endsWith(form.dataset.restore ?? "")) form.inert = false;
  });
  await htmx.ajax("POST", form.dataset.restore ?? "", { target: form, values }).finally(() => (form.inert = false));
}

addEventListener("DOMContentLoaded", async () => {
  const form = byID("wizard");
  if (!(form instanceof HTMLFormElement)) return;
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (arrival.type === "navigate" && !sessionStorage.getItem(resumeKey)) sessionStorage.removeItem(key);
  sessionStorage.removeItem(resumeKey);
  await restore(form);

  on("input", "#wizard", () => keep(form));
  afterSwap(() => document.body.inert || keep(form));
  // The wizard sends the browser elsewhere once the transfer is saved, or the session has ended.
  onHtmx("beforeOnLoad", ({ xhr }) => {
    const to = xhr.getResponseHeader("HX-Redirect");
    if (to?.startsWith("/signin?next=")) sessionStorage.setItem(resumeKey, "1");
    else if (to) sessionStorage.removeItem(key);
  });
});
