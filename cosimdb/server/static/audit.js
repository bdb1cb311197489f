// The Review view: four queues of documents to decide, and three lists to read.

import { byId, categoryLink, count, element, fill, markCurrent, onlySome, percent, table } from "./elements.js";
import { showDecisions } from "./history.js";
import { QUEUES, isInQueue, leaveQueue, startQueue } from "./queue.js";
import { attempt, get, onlyLatest } from "./service.js";

const LISTED = 500;
const PURPOSES = new Map([
  ["next", "Documents with no label yet. Those that would teach the model most come first."],
  ["labels", "Documents that may be filed in the wrong place. The most doubtful come first."],
  ["unfiled", "Documents whose category was split or retired."],
  ["random", "Documents drawn at random from all that was classified. Your decisions measure the model and never teach it, so skip none."],
  ["decisions", "What everyone has decided, the latest first."],
  ["confusions", "Categories that the model takes for each other."],
  ["thin", "Categories that need more documents to learn from."],
]);
const TABLES = {
  confusions: (rows) => table(
    ["Filed under", "Taken for", "Documents"],
    rows.map((it) => [categoryLink(it.category, it.name), categoryLink(it.mistaken_for, it.mistaken_for_name), count(it.documents)]),
  ),
  thin: (rows) => table(
    ["Category", "Documents", "Guessed right"],
    rows.map((it) => [categoryLink(it.category, it.name), count(it.documents), it.accuracy === null ? "" : percent(it.accuracy)]),
  ),
};
const latest = onlyLatest();

/** Nothing is swapped under a reviewer's hands. A queue catches up at its next document. */
export function refresh(kind) {
  if (!isInQueue() && byId("problem").hidden) attempt(() => show(kind));
}

export async function show(asked) {
  leaveQueue();
  fill(byId("listing")).hidden = true;
  byId("decisions").hidden = asked !== "decisions";
  // Shown before anything has loaded, so that the search can be typed into at once.
  for (const section of document.querySelectorAll(".deciding")) section.hidden = Boolean(asked) && !QUEUES.has(asked);
  const kind = await latest(asked || firstKind());
  const kinds = byId("audit").querySelector("nav");
  markCurrent(kinds, [...kinds.children].find((link) => link.hash === `#audit/${kind}`));
  fill(byId("purpose"), PURPOSES.get(kind));
  if (!PURPOSES.has(kind)) throw Object.assign(new Error("This address names no list. Choose one below."), { status: 404 });
  if (QUEUES.has(kind)) return startQueue(kind);
  if (kind === "decisions") return showDecisions();
  const { findings, total } = await latest(get("review/findings", { kind, top: LISTED }));
  const note = total === 0 ? "There is nothing here." : onlySome(findings.length, total);
  fill(byId("listing"), note && element("p", {}, note), total > 0 && TABLES[kind](findings)).hidden = false;
}

async function firstKind() {
  const { total } = await get("review/findings", { kind: "next", top: 1 });
  return total > 0 ? "next" : "labels";
}
