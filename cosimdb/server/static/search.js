// A box that finds categories by name or code. Enter takes the first; Escape gives up.

import { arrowKeys, element, fill, named, onlySome, tag, within } from "./elements.js";
import { attempt, get, onlyLatest, pause } from "./service.js";

/**
 * `chooser` returns the function that takes a category, or null while nothing can take one.
 * With `opensGroups`, a group is not taken, but lists the categories in it.
 */
export function categorySearch(input, list, chooser, { opensGroups = false } = {}) {
  const latest = onlyLatest();

  async function update(delay) {
    fill(list).hidden = true;
    await latest(pause(delay));
    const name = input.value.trim();
    if (!name) return;
    const matches = await latest(get("review/search", { name }));
    const some = onlySome(matches.length, matches[0]?.matches);
    const note = matches.length === 0 ? "No category matches." : some && `${some} Type more to narrow them down.`;
    showList(note, matches.map(row));
  }

  async function openGroup(group) {
    input.focus(); // its row is about to go, and keys that have no focus are shortcuts
    const children = await latest(get("review/children", { parent: group.id }));
    const some = onlySome(children.length, children[0]?.siblings);
    const note = [named(group.id, group.name), " is a group. Choose a category in it.", some && ` ${some}`];
    const itself = element("button.row.quiet", { onclick: () => take(group) }, "File under the group itself");
    showList(note, [children.map(row), element("li", {}, itself)], { isGroup: true });
  }

  function showList(note, rows, { isGroup = false } = {}) {
    fill(list, note && element("li.row.quiet", {}, element("span.name", {}, note)), rows).hidden = false;
    list.classList.toggle("group", isGroup);
    list.scrollIntoView({ block: "nearest" });
    input.scrollIntoView({ block: "nearest" });
  }

  function row(match) {
    const onclick = (event) => {
      if (event.detail > 1) return; // a double click on a group would land on one of its categories
      if (opensGroups && !match.possible) attempt(() => openGroup(match));
      else take(match);
    };
    const name = element("span.name", {}, named(match.id, match.name), within(match));
    return element("li", {}, element("button.row", { onclick }, name, !match.possible && tag("group")));
  }

  function take(match) {
    const choose = chooser();
    if (!choose) return;
    close();
    choose(match);
  }

  /** Enter is meant for what was on show when it was pressed, and for a category that was typed. */
  async function takeFirst() {
    const meant = chooser();
    if (list.hidden) await update(0);
    if (chooser() === meant && !list.matches(".group")) list.querySelector("button")?.click();
  }

  async function focusFirst() {
    if (list.hidden) await update(0);
    list.querySelector("button")?.focus();
  }

  function close() {
    input.value = "";
    input.blur();
    update();
  }

  input.addEventListener("input", () => attempt(update));
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape") close();
    if (isComposing) return;
    if (key === "Enter") attempt(takeFirst);
    if (key === "ArrowDown") attempt(focusFirst);
  });
  list.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  arrowKeys(list);
}
