// A word that opens a list of the words used like it, in each group of categories.

import { byId, element, fill, heading } from "./elements.js";
import { attempt, get, onlyLatest } from "./service.js";

const latest = onlyLatest();

export function wordChip(word, note) {
  const properties = { onclick: () => attempt(() => showSimilar(word)), title: "Show words that are used like it" };
  return element("button.chip", properties, word, note && [" ", element("small", {}, note)]);
}

async function showSimilar(word) {
  const dialog = byId("similar");
  dialog.close();
  const clusters = Map.groupBy(await latest(get("review/similar", { word })), (row) => row.cluster);
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  fill(
    dialog,
    element("div.bar", {}, element("h2", {}, `The words used most like “${word}”`), close),
    clusters.size === 0 && element("p", {}, "The model has found none."),
    [...clusters.values()].map((rows) => [
      heading(`In categories such as ${rows[0].categories.join("; ")}`),
      element("div.chips", {}, rows.map((row) => wordChip(row.word))),
    ]),
  );
  dialog.showModal();
  close.focus();
}
