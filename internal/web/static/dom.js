// @ts-check
// What the other scripts share.

/**
 * @typedef {object} HtmxDetail
 * @property {Element} elt The element that sent the request.
 * @property {XMLHttpRequest} xhr
 * @property {boolean} [shouldSwap] Before a swap, whether to make it.
 */

/** @param {string} id */
export const byID = (id) => document.getElementById(id);

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export const all = (selector) => Array.from(document.querySelectorAll(selector));

/**
 * @param {string} name
 * @param {(detail: HtmxDetail, event: Event) => void} handle
 */
export function onHtmx(name, handle) {
  document.addEventListener(`htmx:${name}`, (event) => handle(/** @type {CustomEvent<HtmxDetail>} */ (event).detail, event));
}

/**
 * Runs once after each swap. htmx fires an event for every element that it inserts, and a folder's page has hundreds.
 * @param {() => void} handle
 */
export function afterSwap(handle) {
  let due = false;
  onHtmx("afterSettle", () => {
    if (due) return;
    due = true;
    queueMicrotask(() => {
      due = false;
      handle();
    });
  });
}

/**
 * Handles an event on whatever matches a selector, now or after a swap.
 * @param {string} name
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
export function on(name, selector, handle) {
  document.addEventListener(name, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  }, true);
}
