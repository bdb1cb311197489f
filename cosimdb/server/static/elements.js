// The page's building blocks. Text only ever becomes text nodes, so it cannot turn into markup.

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** Nested lists are flattened; null, false and "" are left out. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return parent;
}

/** element("p.quiet", {title: "A"}, "text", child) */
export function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  return fill(made, children);
}

export const heading = (text) => element("h3", {}, text);
export const quote = (text) => element("blockquote", { dir: "auto" }, text);
export const categoryAddress = (id) => `#browse/${encodeURIComponent(id)}`;
export const categoryLink = (id, name) => element("a", { href: categoryAddress(id) }, name ?? id);

export function meter(share) {
  const level = element("span", {});
  level.style.width = `${100 * share}%`;
  return element("span.meter", {}, level);
}

export function table(titles, rows) {
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, line("th", titles), rows.map((cells) => line("td", cells)));
}

export function markCurrent(container, chosen) {
  for (const old of container.querySelectorAll("[aria-current]")) old.ariaCurrent = null;
  if (chosen) chosen.ariaCurrent = "true";
}

/** The up and down arrows move the focus through the visible rows of a list. */
export function arrowKeys(container) {
  container.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const rows = [...container.querySelectorAll("button")].filter((row) => row.offsetParent);
    rows[rows.indexOf(document.activeElement) + step]?.focus();
    event.preventDefault();
  });
}

/** Whether a key is meant as a shortcut, and not as typing or as one of the browser's own. */
export function isShortcut(event) {
  const typing = event.target.closest("textarea, select, [type=search], dialog");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey);
}
