// The tree of categories. It fetches children a page at a time, so that any size stays quick.

import { arrowKeys, byId, categoryAddress, count, element, markCurrent } from "./elements.js";
import { get } from "./service.js";

const tree = byId("taxonomy");
const loading = new WeakMap();
const rowsOf = (list) => [...list.querySelectorAll(":scope > li > [data-id]")];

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
  row?.scrollIntoView({ block: "nearest" });
  if (document.activeElement === document.body) row?.focus();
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
  list.append(...page.map(branch));
  const left = (page[0]?.siblings ?? 0) - skip - page.length;
  if (left > 0) list.append(moreRow(list, parent, left));
  return rowsOf(list)[skip];
}

function moreRow(list, parent, left) {
  const onclick = async () => {
    item.remove();
    (await addPage(list, parent))?.focus();
  };
  const item = element("li", {}, element("button.row.quiet", { onclick }, `${count(left)} more…`));
  return item;
}

function branch({ id, name, children }) {
  const onclick = () => {
    location.hash = categoryAddress(id);
    return expand(row, row.ariaExpanded === "false" || !row.ariaCurrent);
  };
  const size = children > 0 && element("small", {}, count(children));
  const row = element("button.row", { onclick, title: id }, element("span.name", {}, name), size);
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
  if (key === "ArrowRight") expand(target, true);
  if (key !== "ArrowLeft") return;
  if (target.ariaExpanded === "true") expand(target, false);
  else if (target.closest("ul") !== tree) target.closest("ul").previousSibling.focus();
});
arrowKeys(tree);
