// Storing a decision and taking it back, in the reviewer's name.

import { byId, joined, keepTyped, named, sentence } from "./elements.js";
import { get, post } from "./service.js";
import { noteUnlearnt } from "./status.js";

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
  async function send() {
    const reviewer = reviewerName();
    try {
      return await post(path, { ...body, reviewer });
    } catch (error) {
      mayBeStored ||= !error.status;
      const stored = (!error.status || error.status === 409) && (await findStored(reviewer).catch(() => null));
      if (stored) return stored;
      error.message = mayBeStored ? `It is not known whether that was saved. ${sentence(error.message)}` : `Not saved: ${error.message}`;
      throw error;
    }
  }
  return async () => {
    const entry = await send();
    noteUnlearnt();
    return entry;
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
    const decisions = await get("review/decisions", { before: id + 1, top: 1 });
    return decisions.find((decision) => decision.id === id && decision.undone_by === reviewer);
  });
}

for (const box of document.querySelectorAll("#reviewer, #token")) {
  keepTyped(box, box.id === "reviewer" ? [sessionStorage, localStorage] : [sessionStorage]);
  box.addEventListener("keydown", ({ key }) => key === "Enter" && box.blur());
}
