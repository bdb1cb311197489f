// Working through a queue: which document comes next, and saving what is decided on it.

import { closeCase, showCase } from "./case.js";
import { decider, labelNames, undoer } from "./decisions.js";
import { byId, count, element, fill, markCurrent, named, onlySome, plural, tag } from "./elements.js";
import { attempt, get, onlyLatest, showProblem } from "./service.js";

const ROWS = 200;
const MOST_ROWS = 5000;
const MOST_STALE = 5; // after so many rows that no longer wait, a new list is quicker than asking on
const PAGE = (window.name ||= String(Math.random())).slice(0, 40); // the same after a reload
/** For each queue, whether a document as it is now still belongs in it. */
export const QUEUES = new Map([
  ["next", (found) => !found.author],
  ["labels", (found) => !found.decision],
  ["unfiled", (found) => found.lost.length > 0],
  ["random", (found) => found.drawn],
]);
const latest = onlyLatest();
let mine = []; // this page's decisions, for Undo
let kind, queue, position, polite, ended;
let marks; // by document: "decided" or "skipped" here; "done" or "taken" by someone else

const isSettled = ({ id }) => ["decided", "done"].includes(marks.get(id));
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
  const passed = [...marks.values()].filter((mark) => ["skipped", "taken"].includes(mark)).length;
  queue = await latest(get("review/findings", { kind, top: Math.min(ROWS + passed, MOST_ROWS) }));
  position = -1;
  // What is listed waits, so whatever settled it has been undone.
  for (const { id } of queue.findings.filter(isSettled)) marks.delete(id);
}

/** Shows the next document that nobody has decided or is looking at. */
async function advance() {
  closeCase();
  let loaded = false;
  let stale = 0;
  for (;;) {
    const rows = queue.findings;
    const row = [...rows.slice(position + 1), ...rows].find(({ id }) => !marks.has(id));
    if (!row && loaded) return showEnd();
    const isWornOut = !row || (stale >= MOST_STALE && !loaded);
    const found = !isWornOut && (await fetchCase(row).catch(unlessDeleted));
    if (isWornOut || (found && found.generation !== queue.generation)) {
      await load();
      loaded = true;
    } else if (!found || !QUEUES.get(kind)(found)) {
      marks.set(row.id, "done");
      stale += 1;
    } else if (found.busy && polite) marks.set(row.id, "taken");
    else return open(row, found);
  }
}

function unlessDeleted(error) {
  if (error.status !== 409) throw error;
}

function fetchCase(row) {
  const offer = row.audit_finding && row.audit_suggestion ? [row.audit_suggestion] : [];
  return latest(get("review/document", { id: row.id, offer, page: PAGE }));
}

async function goTo(row) {
  closeCase();
  open(row, await fetchCase(row));
}

function open(row, found) {
  ended = false;
  // A document that has lost several labels has a row for each.
  position = queue.findings.includes(row) ? queue.findings.indexOf(row) : queue.findings.findIndex(({ id }) => id === row.id);
  drawList();
  const earlier = queue.findings[position - 1];
  showCase(found, row, {
    severalIsUsual: queue.several,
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
    let entry;
    try {
      entry = await change();
    } catch (error) {
      byId("case").inert = false;
      if (error.status !== 409 || queue !== asked) throw error;
      await goTo(row).catch(() => advance());
      return showProblem(error.message);
    }
    if (queue === asked) attempt(() => then(entry)); // unless the reviewer has gone to another list
  });
}

function save(row, found, labels, nameOf) {
  const decide = decider(found, labels);
  const change = async () => {
    const entry = await decide();
    const { id, copies } = entry;
    mine.push({ id, row });
    marks.set(row.id, "decided");
    const text = element("bdi", {}, `“${found.text.slice(0, 200)}”`);
    fill(byId("saved"), element("b", {}, "Saved: ", labelNames(labels, nameOf)), " for ", copies > 0 && `${count(copies + 1)} copies of `, text);
    return entry;
  };
  const goOn = async ({ copies }) => {
    if (copies > 0 && kind === "unfiled") await load(); // the only queue in which copies have rows
    await advance();
  };
  return write(row, change, goOn);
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
  const reopen = async () => {
    if (!queue.findings.some((listed) => listed.id === row.id)) await load(); // it may wait here again
    await goTo(row);
  };
  return write(row, change, reopen);
}

function showEnd() {
  [position, ended] = [-1, true];
  drawList();
  const passed = new Set(queue.findings.filter((row) => !isSettled(row)).map((row) => row.id)).size;
  const again = element("button", { onclick: () => attempt(() => startQueue(kind, false)) }, "Go through them");
  const left = `${plural(passed, "document")} left, skipped by you or open on someone else's screen.`;
  const filler = kind === "random" && element("p", {}, element("code", {}, "cosimdb classify --queue"), " fills this queue, with a random draw from all that it classifies.");
  fill(byId("case"), passed > 0 ? [element("p", {}, left), again] : [element("h2", {}, "Nothing is waiting here."), filler]);
}

function drawList() {
  const { findings, total } = queue;
  const settled = findings.filter(isSettled).length;
  fill(byId("progress"), `${count(total - settled)} waiting · ${count(mine.length)} decided by you`);
  fill(byId("some"), onlySome(findings.length, total));
  const list = fill(byId("findings"), findings.map(findingRow));
  const item = list.children[position];
  markCurrent(list, item?.firstChild);
  if (item) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  byId("undo").disabled = mine.length === 0;
}

function findingRow(row) {
  const was = row.audit_old_category && element("small", {}, "was in ", named(row.audit_old_category, row.audit_old_name));
  const text = element("span.name", {}, element("span.excerpt", { dir: "auto" }, row.text.trim() || "(no text)"), was);
  const onclick = () => attempt(() => goTo(row));
  return element("li", {}, element("button.row", { onclick, tabIndex: -1 }, text, marks.has(row.id) && tag(marks.get(row.id))));
}

byId("undo").onclick = () => byId("case").inert || takeBack(mine.at(-1));
