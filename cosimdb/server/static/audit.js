// The audit's four kinds of finding, and the download of corrections.

import { decided, isCorrected } from "./decisions.js";
import { startDeciding } from "./deciding.js";
import {
  byId, categoryLink, count, element, fill, isShortcut, markCurrent, percent, plural, table,
} from "./elements.js";
import { get, onlyLatest, post } from "./service.js";

const DOCUMENT_KINDS = ["labels", "unfiled"];
const LISTED = 500;
const TABLES = {
  confusions: {
    titles: ["Filed under", "Taken for", "Documents"],
    cells: (it) => [categoryLink(it.category, it.name), categoryLink(it.mistaken_for, it.mistaken_for_name), count(it.documents)],
  },
  thin: {
    titles: ["Category", "Documents", "Right when left out"],
    cells: (it) => [categoryLink(it.category, it.name), count(it.documents), it.accuracy === null ? "–" : percent(it.accuracy)],
  },
};
const latest = onlyLatest();
let documents = [];

export async function showAudit(asked) {
  const kind = asked || "labels";
  const kinds = byId("audit").querySelector("nav");
  markCurrent(kinds, [...kinds.children].find((link) => link.hash === `#audit/${kind}`));
  showListing(element("p", {}, "Loading…"));
  const replies = await latest(Promise.all(DOCUMENT_KINDS.map((kind) => get("review/findings", { kind }))));
  documents = replies.flatMap((reply) => reply.findings);
  countCorrections();
  const reply = replies[DOCUMENT_KINDS.indexOf(kind)] ?? (await latest(get("review/findings", { kind, top: LISTED })));
  if (reply.findings.length === 0) return showListing(element("p", {}, "Nothing to look at here."));
  if (kind in TABLES) return showListing(table(TABLES[kind].titles, reply.findings.map(TABLES[kind].cells)));
  showListing(null);
  startDeciding(reply, countCorrections);
}

function showListing(content) {
  fill(byId("listing"), content).hidden = !content;
  for (const section of document.querySelectorAll(".deciding")) section.hidden = Boolean(content);
}

function corrections() {
  const labels = new Map(documents.filter(isCorrected).map((it) => [it.id, decided(it)]));
  return [...labels].map(([id, labels]) => ({ id, labels }));
}

function countCorrections() {
  const number = corrections().length;
  fill(byId("download"), element("kbd", {}, "d"), ` Download ${plural(number, "correction")}`).disabled = !number;
}

async function download() {
  const response = await post("review/corrections", { corrections: corrections() });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: "corrections.jsonl" }).click();
  URL.revokeObjectURL(href);
}

byId("download").addEventListener("click", download);
addEventListener("keydown", (event) => {
  if (event.key === "d" && isShortcut(event) && !byId("audit").hidden) byId("download").click();
});
