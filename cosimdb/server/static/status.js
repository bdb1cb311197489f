// The line under the store's name.

import { byId, plural } from "./elements.js";
import { getQuietly, onlyLatest } from "./service.js";

const UNLEARNT = " · the latest changes will be learnt at the next retrain";
const line = byId("status");
const latest = onlyLatest();

export async function showStatus() {
  const status = await latest(getQuietly("status"));
  if (!status.pending) return;
  line.textContent = `${plural(status.documents, "document")} · ${plural(status.categories, "category", "categories")}`;
  if (status.behind || status.pending.decisions) noteUnlearnt();
}

/** The status counts the whole store, which is too slow to ask after each decision. */
export function noteUnlearnt() {
  if (line.textContent.trim() && !line.textContent.endsWith(UNLEARNT)) line.append(UNLEARNT);
}
