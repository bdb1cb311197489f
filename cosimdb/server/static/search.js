// A box that finds categories by name or code. Enter takes the first; Escape gives up.

import { arrowKeys, element, fill, named, onlySome, tag, within } from "./elements.js";
import { attempt, get, onlyLatest, pause } from "./service.js";

export function categorySearch(input, list, choose) {
  const latest = onlyLatest();

  async function update(delay) {
    fill(list).hidden = true;
    await latest(pause(delay));
    const name = input.value.trim();
    if (!name) return;
    const matches = await latest(get("review/search", { name }));
    const some = onlySome(matches.length, matches[0]?.matches);
    const note = matches.length === 0 ? "No category matches." : some && `${some} Type more to narrow them down.`;
    fill(list, note && element("li.row.quiet", {}, note), matches.map(row)).hidden = false;
    list.scrollIntoView({ block: "nearest" });
    input.scrollIntoView({ block: "nearest" });
  }

  function row(match) {
    const onclick = () => {
      close();
      choose(match);
    };
    const name = element("span.name", {}, named(match.id, match.name), within(match));
    return element("li", {}, element("button.row", { onclick }, name, !match.possible && tag("group")));
  }

  function close() {
    input.value = "";
    input.blur();
    update();
  }

  input.addEventListener("input", () => attempt(update));
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape") close();
    if (isComposing || (key !== "Enter" && key !== "ArrowDown")) return;
    attempt(async () => {
      if (list.hidden) await update(0);
      list.querySelector("button")?.[key === "Enter" ? "click" : "focus"]();
    });
  });
  list.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  arrowKeys(list);
  return close;
}
