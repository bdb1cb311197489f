// A box that finds categories by name. Enter takes the first; Escape gives up.

import { arrowKeys, element, fill } from "./elements.js";
import { get, onlyLatest, pause } from "./service.js";

export function categorySearch(input, list, choose) {
  const latest = onlyLatest();

  async function update() {
    const name = input.value.trim();
    const matches = await latest(name ? get("review/search", { name }) : []);
    const none = matches.length === 0 && element("li.row.quiet", {}, "No category matches.");
    fill(list, matches.map(row), none).hidden = !name;
  }

  function row(match) {
    const place = element("small", {}, [match.id, match.parent].filter(Boolean).join(" · in "));
    const onclick = () => {
      close();
      choose(match);
    };
    return element("li", {}, element("button.row", { onclick }, element("span.name", {}, match.name, place)));
  }

  function close() {
    input.value = "";
    input.blur();
    update();
  }

  input.addEventListener("input", () => latest(pause()).then(update));
  input.addEventListener("keydown", async ({ key }) => {
    if (key === "Escape") close();
    if (key !== "Enter" && key !== "ArrowDown") return;
    await update();
    list.querySelector("button")?.[key === "Enter" ? "click" : "focus"]();
  });
  list.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  arrowKeys(list);
}
