// Storing a decision, taking it back, and the list of all decisions. The store keeps them.

import { byId, element, joined, keepTyped, named, sentence, table, when } from "./elements.js";
import { attempt, get, post } from "./service.js";
import { showStatus } from "./status.js";

const STATES = { waiting: "Saved", applied: "Saved", undone: "Undone", lapsed: "Not applied" };

export const editable = Boolean(byId("reviewer"));
export const labelNames = (ids, nameOf) => (ids.length > 0 ? joined(ids.map((id, n) => named(id, nameOf(id, n)))) : "no category");
export const sameLabels = (some, others) => some.length === others.length && some.every((id) => others.includes(id));

function reviewerName() {
  const name = byId("reviewer").value.trim();
  if (name) return name;
  byId("reviewer").focus();
  throw new Error("Not saved. Type your name at the top first, and press Enter.");
}

/**
 * Returns a function that sends a change and gives its entry. It can be called again after a
 * failure: the service refuses a repeat, and `findStored` then tells whether the first one arrived.
 */
function sender(path, body, findStored) {
  let mayBeStored = false;
  return async () => {
    const reviewer = reviewerName();
    try {
      return await post(path, { ...body, reviewer });
    } catch (error) {
      mayBeStored ||= !error.status;
      const stored = (!error.status || error.status === 409) && (await findStored(reviewer).catch(() => null));
      if (stored) return stored;
      error.message = mayBeStored ? `It is not known whether that was saved. ${sentence(error.message)}` : `Not saved: ${error.message}`;
      throw error;
    } finally {
      showStatus(1000);
    }
  };
}

/** `seen` is the document as the reviewer saw it. */
export function decider(seen, labels) {
  return sender("review/decide", { id: seen.id, version: seen.version, labels }, async (reviewer) => {
    const { decision } = await get("review/document", { id: seen.id });
    const isNew = decision && decision.id !== seen.decision?.id;
    return isNew && decision.reviewer === reviewer && sameLabels(decision.labels, labels) && decision;
  });
}

export function undoer(id) {
  return sender("review/undo", { decision: id }, async (reviewer) => {
    const { decisions } = await get("review/decisions", { before: id + 1, top: 1 });
    return decisions.find((decision) => decision.id === id && decision.undone_by === reviewer);
  });
}

export function decisionTable(decisions, changed) {
  const undoButton = ({ id }) => element("button", { onclick: () => attempt(() => undoer(id)().then(changed)) }, "Undo");
  const cells = (it) => [
    [when(it.decided), element("small", {}, it.reviewer)],
    [element("span.excerpt", { dir: "auto" }, it.text ?? "(changed or deleted since)"), element("small", {}, it.document)],
    labelNames(it.old_labels, (_, n) => it.old_names[n]),
    labelNames(it.labels, (_, n) => it.names[n]),
    [STATES[it.state], it.reason && `: ${it.reason}`, it.kind === "gold" && element("small", {}, "as a random check")],
    editable && STATES[it.state] === "Saved" && undoButton(it),
  ];
  return table(["When", "Document", "Was", "Decided", "State", ""], decisions.map(cells));
}

for (const box of document.querySelectorAll("#reviewer, #token")) {
  keepTyped(box, box.id === "reviewer" ? [sessionStorage, localStorage] : [sessionStorage]);
  box.addEventListener("keydown", ({ key }) => key === "Enter" && box.blur());
}
