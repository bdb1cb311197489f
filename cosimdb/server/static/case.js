// One document before a reviewer: why it is asked, the categories on offer, and the keys.

import { editable, labelNames, sameLabels } from "./decisions.js";
import {
  UNMEASURED, bringIntoView, byId, chance, element, fill, isShortcut, named, quote, ruleNote, sureness, tag, when,
  within,
} from "./elements.js";
import { categorySearch } from "./search.js";

const panel = byId("case");
const severalBox = byId("several");
let several; // the reviewer's own choice, once made
let onShow; // what the search and the box under it do to the document on show

export function closeCase() {
  onShow = null;
  fill(panel).inert = false;
}

/**
 * `found` is the document as it is now, and `row` as it was when its queue was loaded.
 * What is asked follows from the document, whichever queue it was opened from.
 */
export function showCase(found, row, { severalIsUsual, ...actions }) {
  const blind = found.drawn || found.gold; // a check must not lean on what it checks
  const { options } = found;
  const labels = found.drawn ? [] : found.labels; // a drawn document may have a program's labels
  const lost = found.drawn ? [] : found.lost;
  const decidable = editable && !(found.gold && lost.length === 0);
  const isCurrent = found.text.startsWith(row.text) && sameLabels(labels, row.labels ?? []);
  const finding = isCurrent && row.audit_finding ? row : null;
  const optionOf = (id) => options.find((option) => option.id === id);
  const nameOf = (id) => optionOf(id)?.name;
  const isSeveral = () => (labels.length > 1 && lost.length === 0) || (several ?? severalIsUsual);
  const why = element("p", { id: "why" });
  const choices = element("div", { id: "choices" });
  let answers = []; // all the labels after each lost one that has been asked about
  let ticked = new Set(labels);
  const asked = () => lost[answers.length];
  /** The labels that the present question leaves alone. */
  const kept = () => (lost.length > 0 ? (answers.at(-1) ?? labels) : []);
  const isSuccessor = ({ id }) => Boolean(asked()?.options.includes(id));

  function bestGuess() {
    if (blind) return null;
    if (asked()) return optionOf(asked().suggestion);
    if (found.decision) return null; // one key too many must not overrule a colleague
    return found.author ? optionOf(finding?.audit_suggestion) : options[0];
  }

  /** One decision settles all lost labels, so nothing is saved before the last has its answer. */
  function answer(ids) {
    const chosen = [...new Set(ids)];
    if (answers.length + 1 >= lost.length) return actions.save(chosen, nameOf);
    return askAfter([...answers, chosen]);
  }

  function askAfter(given) {
    answers = given;
    ticked = new Set(kept());
    panel.focus({ preventScroll: true });
    draw();
  }

  /** With one label a choice is the answer. With several it is one more tick. */
  function choose(id) {
    if (!isSeveral()) return answer([...kept(), id]);
    if (!ticked.delete(id)) ticked.add(id);
    return draw();
  }

  function add(match) {
    if (!optionOf(match.id)) options.push({ ...match, probability: null });
    ticked.delete(match.id);
    choose(match.id);
  }

  function optionRow(option, index, guess) {
    const { id, name, probability } = option;
    const tags = [
      isSuccessor(option) && tag("successor"),
      (labels.includes(id) || kept().includes(id)) && tag(labels.includes(id) ? "filed here" : "chosen"),
      option === guess && tag("best guess"),
    ];
    const properties = isSeveral() ? { role: "checkbox", ariaChecked: String(ticked.has(id)) } : {};
    return Object.assign(action(index < 9 && String(index + 1), () => choose(id), [
      element("span.name", {}, named(id, name), " ", tags, within(option)),
      !blind && !asked() && probability !== null && chance(probability),
    ], "button.row.option"), properties, { disabled: !decidable });
  }

  function answerButtons(guess) {
    const staying = isSeveral() ? [...ticked] : kept();
    const others = staying.filter((id) => id !== guess?.id).length;
    const keeps = isSeveral() && others > 0 ? `, and keep the ${others} ticked` : "";
    return [
      guess && action("a", () => answer([...staying, guess.id]), `Accept the best guess${keeps}`, "button.primary"),
      isSeveral() && Object.assign(action("Enter", () => answer(ticked), answers.length + 1 < lost.length ? "Go on with the ticked" : "Save the ticked"), { disabled: ticked.size === 0 }),
      labels.length > 0 && !asked() && action("s", () => answer(labels), "Keep as filed"),
      action("n", () => answer(kept()), kept().length > 0 ? "No category fits in its place" : "No category fits"),
      answers.length > 0 && action("u", () => askAfter(answers.slice(0, -1)), "Take back the last answer"),
    ];
  }

  function explanation(guess) {
    if (asked()) return [lostLabel(lost, answers.length, kept(), nameOf), advice(found, guess, null)];
    if (found.decision) return decidedBefore(found, nameOf, actions.undo);
    if (found.gold) return "It is in the gold sample, and is not decided again.";
    return !blind && [finding && doubt(finding), advice(found, guess, finding ? finding.audit_probability : guess?.probability)];
  }

  function draw() {
    const focused = [...choices.querySelectorAll("button")].indexOf(document.activeElement);
    const guess = bestGuess();
    // Another lost label's successors would only be in the way.
    const isElsewhere = ({ id }) => !ticked.has(id) && id !== guess?.id && lost.some((label) => label.options.includes(id));
    const offered = [...options.filter(isSuccessor), ...options.filter((option) => !isSuccessor(option) && !isElsewhere(option))];
    fill(why, explanation(guess), !blind && ruleNote(found.rule));
    fill(
      choices,
      element("div", { id: "options" }, offered.map((option, index) => optionRow(option, index, guess))),
      element("div.actions", {}, decidable && answerButtons(guess), action("j", actions.skip, "Skip"), actions.back && action("k", actions.back, "Previous")),
    );
    choices.querySelectorAll("button")[focused]?.focus();
  }

  if (blind) options.sort((one, other) => one.name.localeCompare(other.name));
  onShow = decidable ? { add, draw } : null;
  severalBox.checked = isSeveral();
  severalBox.disabled = labels.length > 1 && lost.length === 0;
  draw();
  fill(panel, element("div", { id: "finding" }, documentParts(found)), why, choices);
  if (!document.activeElement.matches("input, #others button")) panel.focus({ preventScroll: true });
  bringIntoView(panel.parentElement);
}

/** The second click of a double click would land on the next document. */
function action(key, onclick, content, selector = "button") {
  const properties = { onclick: (event) => event.detail > 1 || onclick(), ariaKeyShortcuts: key || null };
  return element(selector, properties, element("kbd", { ariaHidden: "true" }, key), " ", content);
}

function documentParts({ id, text, fields }) {
  const facts = Object.entries(fields).map(([name, value]) => ` · ${name}: ${value}`);
  return [element("small", {}, "Document ", element("span", { id: "shown" }, id), facts), quote(text.trim() ? text : "(no text)")];
}

const DOUBTS = {
  contradicted: "The gold sample files the same text elsewhere. ",
  conflicting: "The same text is also filed elsewhere. ",
  disputed: "It is more like the documents of another category. ",
};

function doubt({ audit_finding }) {
  return DOUBTS[audit_finding] ?? DOUBTS.disputed;
}

function lostLabel(lost, index, kept, nameOf) {
  const { category, name } = lost[index];
  return [
    lost.length > 1 && `Lost label ${index + 1} of ${lost.length}. `,
    ["Its category ", element("b", {}, named(category, name)), " was split or retired. "],
    kept.length > 0 && ["It keeps ", labelNames(kept, nameOf), ". "],
  ];
}

function advice({ options, calibrated, rule }, guess, probability) {
  if (options.length === 0 && rule) return "Nothing to offer. Search for its category.";
  if (options.length === 0) return "Nothing recognised: the store knows none of these words. Search for its category.";
  if (!guess) return null;
  const rough = probability && !calibrated && element("small", {}, UNMEASURED);
  return ["Best guess: ", element("b", {}, named(guess.id, guess.name)), probability ? ` (${sureness(probability)})` : null, rough];
}

function decidedBefore({ decision }, nameOf, undo) {
  const told = `Decided by ${decision.reviewer ?? "someone"} on ${when(decision.decided)}: `;
  return [told, element("b", {}, labelNames(decision.labels, nameOf)), " ", editable && element("button", { onclick: undo }, "Undo this")];
}

// The search outlasts each document. If it went with one, the rest of a word would run as shortcuts.
categorySearch(byId("other"), byId("others"), () => (panel.inert ? null : onShow?.add), { opensGroups: true });

severalBox.addEventListener("change", () => {
  several = severalBox.checked;
  onShow?.draw();
});

addEventListener("keydown", (event) => {
  if (!isShortcut(event) || !panel.offsetParent || event.target.closest("#others")) return;
  if (event.key === "Enter" && event.target.closest("a, button:not([role=checkbox])")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // The document's own `u`, if it has one, comes after the one that undoes the last decision.
  const button = [...panel.parentElement.querySelectorAll("button")].findLast(({ ariaKeyShortcuts }) => ariaKeyShortcuts === key);
  if (!button) return;
  event.preventDefault();
  // A key that is held down must not decide documents that nobody has read.
  if (!panel.inert && (!event.repeat || "jk".includes(key))) button.click();
});
