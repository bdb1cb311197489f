// A word that opens a list of its co-similar words, cluster by cluster.

import { byId, element, fill, heading } from "./elements.js";
import { get, onlyLatest } from "./service.js";

const latest = onlyLatest();

export function wordChip(word, note) {
  const properties = { onclick: () => showSimilar(word), title: "Show co-similar words" };
  return element("button.chip", properties, word, note && [" ", element("small", {}, note)]);
}

async function showSimilar(word) {
  const dialog = byId("similar");
  const clusters = Map.groupBy(await latest(get("review/similar", { word })), (row) => row.cluster);
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  fill(
    dialog,
    element("div.bar", {}, element("h2", {}, `Co-similar to “${word}”`), close),
    clusters.size === 0 && element("p", {}, "No cluster has words like it."),
    [...clusters.values()].map((rows) => [
      heading(`Around ${rows[0].categories.join("; ")}`),
      element("div.chips", {}, rows.map((row) => wordChip(row.word, row.similarity.toFixed(2)))),
    ]),
  );
  if (!dialog.open) dialog.showModal();
  close.focus();
}
