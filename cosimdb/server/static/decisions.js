// Storing a decision, taking it back, and the list of all decisions. The store keeps them.

import { byId, element, joined, keepTyped, named, table, when } from "./elements.js";
import { attempt, post } from "./service.js";
import { showStatus } from "./status.js";

const STATES = { waiting: "Saved", applied: "Saved", undone: "Undone", lapsed: "Not applied" };

export const editable = Boolean(byId("reviewer"));
export const labelNames = (ids, nameOf) => (ids.length > 0 ? joined(ids.map((id, n) => named(id, nameOf(id, n)))) : "no category");

async function write(path, body) {
  const entry = await post(path, { ...body, reviewer: byId("reviewer").value.trim() || null });
  showStatus(1000);
  return entry;
}

export const decide = ({ id, version }, labels, gold) => write("review/decide", { id, version, labels, gold });
export const undo = (decision) => write("review/undo", { decision });

export function decisionTable(decisions, changed) {
  const undoButton = ({ id }) => element("button", { onclick: () => attempt(() => undo(id).then(changed)) }, "Undo");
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
  keepTyped(box);
  box.addEventListener("keydown", ({ key }) => key === "Enter" && box.blur());
}
