// Working through doubtful documents, one at a time.

import { decide, decided, isCorrected, undo } from "./decisions.js";
import { byId, count, element, fill, heading, isShortcut, markCurrent, percent, quote } from "./elements.js";
import { categorySearch } from "./search.js";
import { classify, onlyLatest } from "./service.js";

const ROWS = 50;
const latest = onlyLatest();
let findings = [], names = new Map(), options = [], position = 0, onChange;

const current = () => findings[position];
const ticked = () => decided(current()) ?? current().labels;
const isUnfiled = (finding) => "audit_old_category" in finding;
const nameOf = (id) => names.get(id) ?? id;

export function startDeciding(reply, changed) {
  const shown = current()?.id;
  [findings, names, onChange] = [reply.findings, new Map(Object.entries(reply.names)), changed];
  for (const it of findings) names.set(it.audit_suggestion, it.audit_suggested_name);
  const resumed = findings.findIndex((it) => it.id === shown);
  return goTo(resumed >= 0 ? resumed : findings.findIndex((it) => !decided(it)));
}

async function goTo(wanted) {
  position = Math.max(0, Math.min(wanted, findings.length - 1));
  const finding = current();
  options = [];
  offer([...finding.labels, finding.audit_suggestion, ...(finding.audit_options ?? []), ...ticked()]);
  fill(byId("finding"), element("small", {}, `Document ${finding.id}`), quote(finding.text), heading(doubt(finding)));
  byId("accept").disabled = finding.audit_suggestion === null;
  draw();
  const { candidates } = await latest(classify({ text: finding.text }));
  for (const it of candidates) names.set(it.category, it.name);
  offer(candidates.map((it) => it.category));
  drawOptions();
}

function offer(ids) {
  options = [...new Set([...options, ...ids])].filter((id) => id !== null);
}

function doubt(finding) {
  if (isUnfiled(finding)) return `Its category ${finding.audit_old_category} was split or retired`;
  if (finding.audit_finding === "conflicting") return "The same text is also stored with other labels";
  return `Left out of the counts, it goes elsewhere with ${percent(finding.audit_probability)} probability`;
}

function draw() {
  const first = position - (position % ROWS);
  const list = fill(byId("findings"), findings.slice(first, first + ROWS).map((it, n) => findingRow(it, first + n)));
  const row = list.children[position - first];
  markCurrent(list, row.firstChild);
  list.scrollTop = row.offsetTop - list.clientHeight / 2;
  const done = count(findings.filter(decided).length);
  byId("progress").textContent = `${count(position + 1)} of ${count(findings.length)} · ${done} decided`;
  drawOptions();
  onChange();
}

function findingRow(finding, index) {
  const labels = (decided(finding) ?? finding.labels).map(nameOf).join("; ") || "no label";
  return element("li", {}, element(
    "button.row",
    { onclick: () => goTo(index), tabIndex: -1 },
    element("span.name", {}, element("span.clipped", {}, finding.text), element("small.clipped", {}, labels)),
    decided(finding) && element("span.tag", {}, outcome(finding)),
  ));
}

function outcome(finding) {
  if (decided(finding).length === 0) return "needs a label";
  return isCorrected(finding) ? "corrected" : "stays";
}

function drawOptions() {
  const boxes = () => [...byId("options").querySelectorAll("input")];
  const focused = boxes().indexOf(document.activeElement);
  fill(byId("options"), options.map(optionRow));
  boxes()[focused]?.focus();
}

function optionRow(id, index) {
  return element(
    "label.row.option",
    {},
    index < 9 && element("kbd", {}, index + 1),
    element("input", { type: "checkbox", checked: ticked().includes(id), onchange: () => toggle(id) }),
    element("span.name", {}, nameOf(id), nameOf(id) !== id && element("small", {}, id)),
    current().labels.includes(id) && element("span.tag", {}, "filed here"),
    id === current().audit_suggestion && element("span.tag", {}, "suggested"),
  );
}

function toggle(id) {
  decide(current(), ticked().includes(id) ? ticked().filter((it) => it !== id) : [...ticked(), id]);
  draw();
}

/** A doubtful document moves; an unfiled one keeps the labels that it did not lose. */
function fileUnder(id) {
  const lost = (it) => current().audit_options.includes(it) && !current().labels.includes(it);
  const kept = isUnfiled(current()) ? ticked().filter((it) => !lost(it)) : [];
  settle([...new Set([...kept, id])]);
}

function settle(labels) {
  decide(current(), labels);
  goTo(position + 1);
}

byId("accept").onclick = () => fileUnder(current().audit_suggestion);
byId("keep").onclick = () => settle(current().labels);
byId("undo").onclick = () => {
  const id = undo();
  const index = findings.findIndex((it) => it.id === id);
  goTo(index < 0 ? position : index);
};
categorySearch(byId("other"), byId("others"), ({ id, name }) => {
  names.set(id, name);
  fileUnder(id);
});

const BUTTONS = { a: "accept", s: "keep", u: "undo" };
const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1, PageDown: ROWS, PageUp: -ROWS };
addEventListener("keydown", (event) => {
  if (!isShortcut(event) || !byId("finding").offsetParent || event.target.closest("#others")) return;
  if (event.key in BUTTONS) byId(BUTTONS[event.key]).click();
  else if (event.key in STEPS) goTo(position + STEPS[event.key]);
  else if (options[event.key - 1] !== undefined) toggle(options[event.key - 1]);
  else return;
  event.preventDefault();
});
