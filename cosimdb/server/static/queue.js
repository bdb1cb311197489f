// Working through a queue: which document comes next, and saving what is decided on it.

import { closeCase, showCase } from "./case.js";
import { decider, labelNames, undoer } from "./decisions.js";
import { byId, count, element, fill, markCurrent, onlySome, plural, tag } from "./elements.js";
import { attempt, get, onlyLatest, showProblem } from "./service.js";

const ROWS = 200, MOST_ROWS = 5000, MOST_OFFERED = 40;
const PAGE = (window.name ||= String(Math.random())).slice(0, 40); // the same after a reload
const latest = onlyLatest();
let mine = []; // this page's decisions, for Undo
let kind, queue, position, polite, ended;
let marks; // by document: "decided" or "skipped" here; "done" or "taken" by someone else

export const isInQueue = () => Boolean(queue) && !ended;

/** The parameters that tell the service which document this page still shows. */
export const claim = () => (byId("shown") ? { page: PAGE, showing: byId("shown").textContent } : {});

export function leaveQueue() {
  latest();
  queue = null;
  closeCase();
  for (const id of ["saved", "progress", "findings", "some"]) fill(byId(id));
  byId("undo").disabled = true;
}

export async function startQueue(wanted, leaveOthersTheirs = true) {
  [kind, marks, polite, ended] = [wanted, new Map(), leaveOthersTheirs, false];
  await load();
  await advance();
}

async function load() {
  const passed = [...marks.values()].filter((mark) => mark !== "decided").length;
  queue = await latest(get("review/findings", { kind, top: Math.min(ROWS + passed, MOST_ROWS) }));
  position = -1;
  for (const { id } of queue.findings) if (marks.get(id) === "decided") marks.delete(id);
}

/** Shows the next document that nobody has decided or is looking at. */
async function advance() {
  closeCase();
  for (let loaded = false; ; ) {
    const rows = queue.findings;
    const row = [...rows.slice(position + 1), ...rows].find((it) => !marks.has(it.id));
    if (!row && loaded) return showEnd();
    const found = row && (await fetchCase(row).catch(unlessDeleted));
    if (!row || (found && found.generation !== queue.generation)) {
      await load();
      loaded = true;
    } else if (!found || found.decision) marks.set(row.id, "done");
    else if (found.busy && polite) marks.set(row.id, "taken");
    else return open(row, found);
  }
}

function unlessDeleted(error) {
  if (error.status !== 409) throw error;
}

function fetchCase(row) {
  const suggested = kind === "next" ? [] : [row.audit_suggestion, ...(row.audit_options ?? [])];
  return latest(get("review/document", { id: row.id, offer: suggested.filter(Boolean).slice(0, MOST_OFFERED), page: PAGE }));
}

async function goTo(row) {
  closeCase();
  open(row, await fetchCase(row));
}

function open(row, found) {
  ended = false;
  position = queue.findings.findIndex((it) => it.id === row.id);
  drawList();
  const earlier = queue.findings[position - 1];
  showCase(found, row, { kind, several: queue.several }, {
    save: (labels, nameOf) => save(row, found, labels, nameOf),
    skip: () => {
      if (!marks.has(row.id)) marks.set(row.id, "skipped");
      attempt(advance);
    },
    back: earlier && (() => attempt(() => goTo(earlier))),
    undo: found.decision && (() => takeBack({ id: found.decision.id, row })),
  });
}

/**
 * Sends a change, then goes on. Nothing more can be decided meanwhile. If the change may not have
 * been saved, the document stays, so that none is ever passed over in silence.
 */
function write(row, change, then) {
  const asked = queue;
  return attempt(async () => {
    byId("case").inert = true;
    fill(byId("saved"));
    try {
      await change();
    } catch (error) {
      byId("case").inert = false;
      if (error.status !== 409 || queue !== asked) throw error;
      await goTo(row).catch(() => advance());
      return showProblem(error.message);
    }
    if (queue === asked) attempt(then); // unless the reviewer has gone to another list
  });
}

function save(row, found, labels, nameOf) {
  const decide = decider(found, labels);
  const change = async () => {
    const { id } = await decide();
    mine.push({ id, row });
    marks.set(row.id, "decided");
    const text = element("bdi", {}, `“${found.text.slice(0, 200)}”`);
    fill(byId("saved"), element("b", {}, "Saved: ", labelNames(labels, nameOf)), " for ", text);
  };
  return write(row, change, advance);
}

function takeBack({ id, row }) {
  const forget = () => (mine = mine.filter((it) => it.id !== id));
  const undo = undoer(id);
  const change = async () => {
    await undo().catch((error) => {
      if (error.status === 409) forget();
      throw error;
    });
    forget();
    marks.delete(row.id);
    fill(byId("saved"), element("b", {}, "Undone."));
  };
  return write(row, change, () => goTo(row));
}

function showEnd() {
  [position, ended] = [-1, true];
  drawList();
  const passed = queue.findings.filter((it) => marks.get(it.id) !== "done").length;
  const again = element("button", { onclick: () => attempt(() => startQueue(kind, false)) }, "Go through them");
  const left = `${plural(passed, "document")} left, skipped by you or open on someone else's screen.`;
  fill(byId("case"), passed > 0 ? [element("p", {}, left), again] : element("h2", {}, "Nothing is waiting here."));
}

function drawList() {
  const { findings, total } = queue;
  const settled = findings.filter((it) => ["decided", "done"].includes(marks.get(it.id))).length;
  fill(byId("progress"), `${count(total - settled)} waiting · ${count(mine.length)} decided by you`);
  fill(byId("some"), onlySome(findings.length, total));
  const list = fill(byId("findings"), findings.map(findingRow));
  const item = list.children[position];
  markCurrent(list, item?.firstChild);
  if (item) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  byId("undo").disabled = mine.length === 0;
}

function findingRow(row) {
  const text = element("span.name.excerpt", { dir: "auto" }, row.text.trim() || "(no text)");
  const onclick = () => attempt(() => goTo(row));
  return element("li", {}, element("button.row", { onclick, tabIndex: -1 }, text, marks.has(row.id) && tag(marks.get(row.id))));
}

byId("undo").onclick = () => byId("case").inert || takeBack(mine.at(-1));
