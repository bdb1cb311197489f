// One document before a reviewer: why it is asked, the categories on offer, and the keys.

import { editable, labelNames } from "./decisions.js";
import {
  UNMEASURED, bringIntoView, byId, chance, element, fill, isShortcut, named, quote, sureness, tag, when,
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

/** `found` is the document as it is now, and `row` as it was when the queue was loaded. */
export function showCase(found, row, queue, actions) {
  const { labels, options } = found;
  const blind = queue.kind === "random"; // a check must not lean on what it checks
  if (blind) options.sort((one, other) => one.name.localeCompare(other.name));
  const unchanged = found.text.startsWith(row.text) && String(labels) === String(row.labels);
  const suggested = queue.kind === "next" && labels.length === 0 ? options[0] : unchanged && options.find((it) => it.id === row.audit_suggestion);
  const guess = !found.decision && suggested; // one key too many must not overrule a colleague
  const nameOf = (id) => options.find((it) => it.id === id)?.name;
  const ticked = new Set(labels);
  const isSeveral = () => labels.length > 1 || (several ?? queue.several);
  const save = (ids) => actions.save([...ids], nameOf);
  const choices = element("div", { id: "choices" });

  /** With one label a choice is the decision. With several it is one more tick. */
  function choose(id) {
    if (!isSeveral()) return save([id]);
    if (!ticked.delete(id)) ticked.add(id);
    return draw();
  }

  function optionRow({ id, name, parent, probability }, index) {
    const tags = [labels.includes(id) && tag("filed here"), id === guess?.id && tag("best guess")];
    const properties = isSeveral() ? { role: "checkbox", ariaChecked: String(ticked.has(id)) } : {};
    return Object.assign(action(index < 9 && String(index + 1), () => choose(id), [
      element("span.name", {}, named(id, name), " ", tags, within({ name, parent })),
      !blind && probability !== null && chance(probability),
    ], "button.row.option"), properties, { disabled: !editable });
  }

  function draw() {
    const focused = [...choices.querySelectorAll("button")].indexOf(document.activeElement);
    const accepted = guess && new Set(isSeveral() ? [...ticked, guess.id] : [guess.id]);
    const keeps = accepted && accepted.size > 1 ? `, and keep the ${accepted.size - 1} ticked` : "";
    fill(choices, element("div", { id: "options" }, options.map(optionRow)), element("div.actions", {}, editable && [
      guess && action("a", () => save(accepted), `Accept the best guess${keeps}`, "button.primary"),
      isSeveral() && Object.assign(action("Enter", () => save(ticked), "Save the ticked"), { disabled: ticked.size === 0 }),
      labels.length > 0 && action("s", () => save(labels), "Keep as filed"),
      action("n", () => save([]), "No category fits"),
    ], action("j", actions.skip, "Skip"), actions.back && action("k", actions.back, "Previous")));
    choices.querySelectorAll("button")[focused]?.focus();
  }

  function add(match) {
    if (!nameOf(match.id)) options.push({ ...match, probability: null });
    ticked.delete(match.id);
    choose(match.id);
  }

  onShow = { add, draw };
  severalBox.checked = isSeveral();
  severalBox.disabled = labels.length > 1;
  draw();
  fill(
    panel,
    element("div", { id: "finding" }, documentParts(found)),
    element("p", { id: "why" }, found.decision ? decidedBefore(found, nameOf, actions.undo) : [unchanged && doubt(row), !blind && advice(found, guess, row)]),
    choices,
  );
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

function doubt(row) {
  if (row.audit_old_category) return `Its category ${row.audit_old_category} was split or retired. `;
  if (row.audit_finding === "conflicting") return "The same text is also filed elsewhere. ";
  return row.audit_finding && "It is more like the documents of another category. ";
}

function advice({ options, calibrated }, guess, row) {
  if (options.length === 0) return "Nothing recognised: the store knows none of these words. Search for its category.";
  if (!guess) return null;
  const probability = row.audit_finding ? row.audit_probability : guess.probability;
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
  const button = [...panel.parentElement.querySelectorAll("button")].find((it) => it.ariaKeyShortcuts === key);
  if (!button) return;
  event.preventDefault();
  // A key that is held down must not decide documents that nobody has read.
  if (!panel.inert && (!event.repeat || "jk".includes(key))) button.click();
});
