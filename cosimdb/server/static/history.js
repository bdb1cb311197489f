// The Decisions list: what everyone has decided and what became of it, a page at a time.

import { editable, labelNames, undoer } from "./decisions.js";
import { byId, count, element, fill, plural, table, when } from "./elements.js";
import { attempt, get, onlyLatest, pause } from "./service.js";

const PAGE_ROWS = 100;
const TYPING_PAUSE = 250;
const STATES = { waiting: "Saved", applied: "Saved", undone: "Undone", lapsed: "Not applied" };
const AUTHORS = { source: "the source", reviewer: "a reviewer", machine: "a program" };
const FILTERS = { reviewer: byId("by-reviewer"), text: byId("by-text"), category: byId("by-category") };
const latest = onlyLatest();
// For each page after the first, the number that it starts below. New decisions do not shift it.
let pageStarts = [];

export async function showDecisions() {
  await loadPage();
  drawReviewers(await get("review/reviewers"));
}

/** The old rows stay until the new ones have come, so the list keeps its place. */
async function loadPage(starts = pageStarts, delay = 0) {
  await latest(pause(delay));
  const wanted = Object.entries(FILTERS).map(([name, box]) => [name, box.value.trim()]);
  const filters = Object.fromEntries(wanted.filter(([, value]) => value));
  const decisions = await latest(get("review/decisions", { ...filters, before: starts.slice(-1), top: PAGE_ROWS }));
  pageStarts = starts;
  const focused = document.activeElement.closest("#decision-rows td [id]")?.id;
  const none = Object.keys(filters).length > 0 ? "No decision matches." : "There is nothing here.";
  const rows = table(["When", "Document", "Was", "Decided", "State", ""], decisions.map(cells));
  fill(byId("decision-rows"), pager(decisions), decisions.length > 0 ? [rows, pager(decisions)] : element("p", {}, none));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

function drawReviewers(names) {
  const chosen = FILTERS.reviewer.value;
  const options = [...new Set([...names, chosen])].filter(Boolean).map((name) => new Option(name, name));
  fill(FILTERS.reviewer, new Option("Any reviewer", ""), options).value = chosen;
}

function pager(decisions) {
  const last = decisions.at(-1);
  const hasOlder = last?.place < last?.matches;
  const button = (text, starts, enabled) => element("button", { onclick: () => attempt(() => turnTo(starts)), disabled: !enabled }, text);
  return element(
    "div.bar.pager",
    {},
    element("p", {}, last && `${count(decisions[0].place)} to ${count(last.place)} of ${plural(last.matches, "decision")}`),
    (hasOlder || pageStarts.length > 0) &&
      element("div.actions", {}, button("Newer", pageStarts.slice(0, -1), pageStarts.length > 0), button("Older", [...pageStarts, last?.id], hasOlder)),
  );
}

async function turnTo(starts) {
  await loadPage(starts);
  if (byId("decisions").getBoundingClientRect().top < 0) byId("decisions").scrollIntoView();
}

function cells(decision) {
  const { id, text, copies } = decision;
  const undo = undoer(id);
  const onclick = (event) => event.detail > 1 || attempt(() => undo().then(showDecisions));
  return [
    [when(decision.decided), element("small", {}, decision.reviewer)],
    [
      element("span.excerpt", { dir: "auto" }, text ?? "(changed or deleted since)"),
      element("small", {}, decision.document, copies > 0 && ` and ${plural(copies, "copy", "copies")}`),
    ],
    decision.old_labels.length === 0 ? "no label" : labelNames(decision.old_labels, (_, n) => decision.old_names[n]),
    labelNames(decision.labels, (_, n) => decision.names[n]),
    [fate(decision), decision.kind === "gold" && element("small", {}, "for the gold sample")],
    // The button's holder stays after an undo, and takes over the focus.
    element("div", { id: `undo-${id}`, tabIndex: -1 }, editable && decision.holds && element("button", { onclick }, "Undo")),
  ];
}

function fate({ state, reason, undone, undone_by, superseded_by }) {
  if (undone) return [`Undone by ${undone_by ?? "someone"}`, element("small", {}, when(undone))];
  if (superseded_by) return `Superseded by ${superseded_by.reviewer ?? AUTHORS[superseded_by.author] ?? "a later change"}`;
  return [STATES[state], reason && `: ${reason}`];
}

for (const box of Object.values(FILTERS)) box.addEventListener("input", () => attempt(() => loadPage([], TYPING_PAUSE)));
