// One category: where it lies, the words that mark it, and some of its documents.

import {
  bringIntoView, byId, categoryAddress, categoryLink, count, element, fill, heading, meter, named,
  plural, quote, table,
} from "./elements.js";
import { categorySearch } from "./search.js";
import { attempt, get, onlyLatest } from "./service.js";
import { wordChip } from "./similar.js";
import { reveal } from "./taxonomy.js";

export { forget } from "./taxonomy.js";

const latest = onlyLatest();

export const refresh = (id) => attempt(() => show(id));

export async function show(id) {
  fill(byId("category"), element("p", {}, "Choose a category to see what is filed there."));
  await latest(reveal([]));
  if (!id) return;
  const category = await latest(get("review/category", { id }));
  const { documents, examples } = category;
  const words = element("div", {});
  const some = examples.length < documents ? `${examples.length} of its ${count(documents)} documents` : "Its documents";
  fill(byId("category"), introduction(category), words, examples.length > 0 && [heading(some), examples.map(quote)]);
  await latest(reveal(category.path.map((step) => step.id)));
  // Someone who opens a branch of the tree is on the way to a category further down.
  if (!document.activeElement.matches("#taxonomy [aria-expanded]:hover")) bringIntoView(byId("category"));
  fill(words, wordTable(await latest(get("review/words", { category: id }))));
}

function introduction({ id, name, path, documents, synonyms, description }) {
  const trail = path.slice(0, -1).map((step) => [categoryLink(step.id, step.name), " › "]);
  return [
    element("small", {}, trail),
    element("h2", {}, named(id, name)),
    element("p", {}, `The model has learnt ${plural(documents, "document")} in or below it.`),
    synonyms.length > 0 && element("p", {}, `Also called: ${synonyms.join("; ")}`),
    description && element("p", {}, description),
  ];
}

function wordTable(words) {
  if (words.length === 0) return element("p", {}, "It has no typical words yet, and can be found only by its name.");
  const rows = words.map(({ word, cp, documents, similar_words }) => [
    wordChip(word),
    meter(cp / words[0].cp),
    count(documents),
    similar_words.join(", "),
  ]);
  return [heading(`Its ${plural(words.length, "most typical word")}`), table(["Word", "How typical", "Documents", "Used like"], rows)];
}

function visit({ id }) {
  location.hash = categoryAddress(id);
}

categorySearch(byId("search"), byId("matches"), () => visit);
