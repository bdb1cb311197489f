// The reviewer's decisions. The browser keeps them, so that a reload loses nothing.

const KEY = `cosimdb decisions ${document.body.dataset.store}`;
const decisions = new Map(JSON.parse(localStorage.getItem(KEY) ?? "[]"));
const history = [];
const same = (one, other) => one.length === other.length && one.every((id) => other.includes(id));

/** A decision lapses when the document's stored labels change, as they do once it is ingested. */
export function decided(finding) {
  const decision = decisions.get(finding.id);
  return decision && same(decision.stored, finding.labels) ? decision.labels : null;
}

export function isCorrected(finding) {
  const labels = decided(finding);
  return labels?.length > 0 && !same(labels, finding.labels);
}

export function decide(finding, labels) {
  history.push([finding.id, decisions.get(finding.id)]);
  save(finding.id, { stored: finding.labels, labels });
}

/** Takes back the last decision, and gives its document's id. */
export function undo() {
  const [id, earlier] = history.pop() ?? [];
  if (id !== undefined) save(id, earlier);
  return id;
}

function save(id, decision) {
  if (decision) decisions.set(id, decision);
  else decisions.delete(id);
  localStorage.setItem(KEY, JSON.stringify([...decisions]));
}
