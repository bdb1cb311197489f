// The tree of categories. It fetches children a page at a time, so that any size stays quick.

import { arrowKeys, byId, categoryAddress, count, element, fill, markCurrent, named } from "./elements.js";
import { attempt, get } from "./service.js";

const tree = byId("taxonomy");
const loading = new WeakMap();
const rowsOf = (list) => [...list.querySelectorAll(":scope > li > [data-id]")];

/** The taxonomy may have changed, so the next `reveal` loads it again. */
export function forget() {
  loading.delete(tree);
  fill(tree);
}

/** Opens the tree along a path of ids, as far as the loaded pages reach. */
export async function reveal(ids) {
  let row;
  await load(tree);
  for (const id of ids) {
    if (row) await expand(row, true);
    row = rowsOf(row?.nextSibling ?? tree).find((it) => it.dataset.id === id);
    if (!row) break;
  }
  markCurrent(tree, row);
  if (!row) return;
  const hidden = row.offsetTop < tree.scrollTop || row.offsetTop + row.offsetHeight > tree.scrollTop + tree.clientHeight;
  if (hidden) tree.scrollTop = row.offsetTop - tree.clientHeight / 2;
  if (document.activeElement === document.body) row.focus({ preventScroll: true });
}

function load(list, parent) {
  if (!loading.has(list)) {
    const page = addPage(list, parent);
    page.catch(() => loading.delete(list));
    loading.set(list, page);
  }
  return loading.get(list);
}

async function addPage(list, parent) {
  const skip = rowsOf(list).length;
  const page = await get("review/children", parent === undefined ? { skip } : { parent, skip });
  if (skip !== rowsOf(list).length) return null; // another request was quicker
  list.querySelector(":scope > .more")?.remove();
  list.append(...page.map(branch));
  const left = (page[0]?.siblings ?? 0) - skip - page.length;
  if (left > 0) list.append(moreRow(list, parent, left));
  return rowsOf(list)[skip];
}

function moreRow(list, parent, left) {
  const onclick = () => attempt(async () => (await addPage(list, parent))?.focus());
  return element("li.more", {}, element("button.row.quiet", { onclick }, `${count(left)} more…`));
}

function branch({ id, name, children }) {
  const onclick = () => {
    location.hash = categoryAddress(id);
    attempt(() => expand(row, row.ariaExpanded === "false" || !row.ariaCurrent));
  };
  const row = element("button.row", { onclick }, element("span.name", {}, named(id, name)));
  row.dataset.id = id;
  if (children) row.ariaExpanded = "false";
  return element("li", {}, row, element("ul", { hidden: true }));
}

async function expand(row, open) {
  if (!row.ariaExpanded) return;
  row.ariaExpanded = String(open);
  row.nextSibling.hidden = !open;
  if (open) await load(row.nextSibling, row.dataset.id);
}

tree.addEventListener("keydown", ({ key, target }) => {
  if (key === "ArrowRight") attempt(() => expand(target, true));
  if (key !== "ArrowLeft") return;
  if (target.ariaExpanded === "true") expand(target, false);
  else if (target.closest("ul") !== tree) target.closest("ul").previousSibling.focus();
});
arrowKeys(tree);
