// @ts-check
// Keeps the fields of each kind of store that was shown, so that choosing it again loses nothing.

/** @type {Map<string | null, Element>} */
const shown = new Map();

function restore() {
  for (const fields of document.querySelectorAll(".tiles + div > [data-kind]")) {
    const kind = fields.getAttribute("data-kind");
    const earlier = shown.get(kind);
    if (!earlier) shown.set(kind, fields);
    else if (earlier !== fields) fields.replaceWith(earlier);
  }
}

document.addEventListener("htmx:afterSettle", restore);
restore();
