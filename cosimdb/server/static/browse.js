// One category: where it lies, the words that mark it, and some of its documents.

import {
  byId, categoryAddress, categoryLink, count, element, fill, heading, meter, plural, quote, table,
} from "./elements.js";
import { categorySearch } from "./search.js";
import { get, onlyLatest } from "./service.js";
import { wordChip } from "./similar.js";
import { reveal } from "./taxonomy.js";

const latest = onlyLatest();

export async function showBrowse(id) {
  if (!id) return reveal([]);
  const category = await latest(get("review/category", { id }));
  const words = element("div", {}, element("p", {}, "Counting…"));
  fill(
    byId("category"),
    introduction(category),
    heading("Best words"),
    words,
    category.examples.length > 0 && [heading("Some of its documents"), category.examples.map(quote)],
  );
  reveal(category.path.map((step) => step.id));
  fill(words, wordTable(await get("review/words", { category: id })));
}

function introduction({ id, name, path, documents, synonyms, description }) {
  const trail = path.slice(0, -1).map((step) => [categoryLink(step.id, step.name), " › "]);
  return [
    element("small", {}, trail),
    element("h2", {}, name, " ", name !== id && element("small", {}, id)),
    element("p", {}, `${plural(documents, "learnt document")} in or below it.`),
    synonyms.length > 0 && element("p", {}, `Also called: ${synonyms.join("; ")}`),
    description && element("p", {}, description),
  ];
}

function wordTable(words) {
  if (words.length === 0) return element("p", {}, "None yet. It can be found only by its name.");
  const alike = (word) => {
    const chip = wordChip(word);
    chip.classList.add("quiet");
    return chip;
  };
  const rows = words.map(({ word, cp, documents, similar_words }) => [
    wordChip(word),
    element("span.number", {}, meter(cp / words[0].cp), ` ${cp.toFixed(3)}`),
    count(documents),
    similar_words.map(alike),
  ]);
  return table(["Word", "CP", "Documents", "Co-similar words"], rows);
}

categorySearch(byId("search"), byId("matches"), ({ id }) => (location.hash = categoryAddress(id)));
