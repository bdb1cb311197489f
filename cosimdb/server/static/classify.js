// A text's candidates in order of probability, and the reasons for the chosen one.

import {
  UNMEASURED, arrowKeys, bringIntoView, byId, categoryLink, chance, element, fill, heading, joined,
  keepTyped, markCurrent, named, quote, ruleNote, sentence, sureness,
} from "./elements.js";
import { attempt, get, onlyLatest, pause, post } from "./service.js";
import { wordChip } from "./similar.js";

const latest = onlyLatest();
const UNRECOGNISED = ["no known words", "the text is empty"];
const CANDIDATES = 5; // asked for, since a rule's answer otherwise comes alone
let candidates = [];

export function show() {
  byId("text").focus();
  return update();
}

export const refresh = () => attempt(update);

async function update() {
  draw(null, []);
  await latest(pause());
  const text = byId("text").value;
  if (!text.trim()) return;
  const precision = Number(byId("precision").value) || null;
  const answer = await latest(post("classify", { text, precision, top: CANDIDATES, explain: true }));
  if (UNRECOGNISED.includes(answer.reason)) {
    return draw([element("b", {}, "Nothing recognised."), " The store knows none of these words."], []);
  }
  // Until the next retrain, the model also knows the categories that a revision has removed.
  const id = [...answer.labels, ...answer.candidates.map((it) => it.category)];
  const names = new Map((await latest(get("review/names", { id }))).map((it) => [it.id, it.name]));
  const standing = answer.candidates.filter((it) => names.has(it.category));
  const rough = answer.calibrated === false && element("small", {}, UNMEASURED);
  draw([verdict(answer, names), rough, ruleNote(answer.rule)], standing.map((it) => ({ ...it, name: names.get(it.category) })));
}

function verdict({ decision, labels, candidates, reason, known }, names) {
  if (decision === "abstained") return [element("b", {}, "No answer."), ` ${sentence(reason ?? "no category fits")}.`];
  const standing = labels.filter((id) => names.has(id));
  if (standing.length === 0) return "Its best guess has just been removed from the taxonomy. The next retrain will find another.";
  const label = (id) => {
    const candidate = decision === "answered" && candidates.find((it) => it.category === id);
    return [element("b", {}, named(id, names.get(id))), candidate && ` (${sureness(candidate.probability)})`];
  };
  const opening = decision === "backed_off" ? "Sure only of the broader category " : known ? "This text is stored under " : "Best guess: ";
  return [opening, joined(standing.map(label))];
}

function draw(words, shown) {
  candidates = shown.toSorted((one, other) => other.probability - one.probability);
  fill(byId("verdict"), words);
  fill(byId("reasons"));
  fill(byId("candidates"), candidates.map(candidateRow));
  for (const part of ["candidates", "reasons"]) byId(part).closest("section").hidden = shown.length === 0;
  if (shown.length > 0) choose(byId("candidates").querySelector("button"));
}

function candidateRow({ category, name, path, probability }, rank) {
  const onclick = () => {
    choose(row);
    bringIntoView(byId("reasons"));
  };
  const place = element("small", {}, [...new Set(path)].filter((it) => it !== name).join(" › "));
  const row = element("button.row", { onclick, value: rank }, element("span.name", {}, named(category, name), place), chance(probability));
  return element("li", {}, row);
}

/** Only the chosen row is a stop for Tab, which therefore leads from it to its reasons. */
function choose(row) {
  markCurrent(byId("candidates"), row);
  for (const it of byId("candidates").querySelectorAll("button")) it.tabIndex = it === row ? 0 : -1;
  showReasons(candidates[row.value]);
}

function fieldChips(explanation, sign) {
  const fields = (explanation?.fields ?? []).filter(({ effect }) => Math.sign(effect) === sign);
  return fields.map(({ field, value }) => element("span.chip", {}, `${field}: ${value}`));
}

function showReasons({ category, name, explanation }) {
  const part = (title, style, items) => items?.length > 0 && [heading(title), element(style, {}, items)];
  const chip = ({ word }) => wordChip(word);
  const bridge = ({ word, similar_to }) => wordChip(word, `like “${similar_to}”`);
  const example = ({ id, text }) => Object.assign(quote(text), { title: `Document ${id}` });
  const parts = [
    part("Words that point here, strongest first", "div.chips", explanation?.words_for.map(chip)),
    part("Words that point elsewhere", "div.chips.against", explanation?.words_against.map(chip)),
    part("Fields that point here", "div.chips", fieldChips(explanation, 1)),
    part("Fields that point elsewhere", "div.chips.against", fieldChips(explanation, -1)),
    part("Words that are new here, but used like its own", "div.chips", explanation?.bridges.map(bridge)),
    part("Words from its name", "div.chips", explanation?.name_matches.map((word) => wordChip(word))),
    part("The most similar documents filed here", "div", explanation?.neighbours.map(example)),
  ];
  const none = !parts.some(Boolean) && element("p", {}, "No single word stands out.");
  fill(byId("reasons"), element("h2", {}, "Why ", categoryLink(category, name)), parts, none);
}

for (const box of [byId("text"), byId("precision")]) {
  keepTyped(box);
  box.addEventListener("input", refresh);
}
arrowKeys(byId("candidates"), choose);
