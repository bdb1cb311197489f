// The line under the store's name.

import { byId, plural } from "./elements.js";
import { getQuietly, onlyLatest, pause } from "./service.js";

const latest = onlyLatest();

/** It counts the whole store, so a run of quick decisions asks only once. */
export async function showStatus(delay = 0) {
  await latest(pause(delay));
  const status = await latest(getQuietly("status"));
  if (!status.pending) return;
  const facts = [plural(status.documents, "document"), plural(status.categories, "category", "categories")];
  if (status.behind || status.pending.decisions) facts.push("the latest changes will be learnt at the next retrain");
  byId("status").textContent = facts.join(" · ");
}
