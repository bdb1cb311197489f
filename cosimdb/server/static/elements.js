// The page's building blocks. Text only ever becomes text nodes, so it cannot turn into markup.

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Never 0% or 100%, unless it is so. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function sureness(probability) {
  const [, words] = [[0.9, "very likely"], [0.7, "likely"], [0.4, "unsure"], [0, "a long shot"]].find(([least]) => probability >= least);
  return `${words}, ${percent(probability)}`;
}

export const UNMEASURED = "This store has too few documents to measure how often it is right, so the percentages are rough.";

export const ruleNote = (rule) => rule && element("small.rule", {}, `Rule: ${rule}`);

/** Nested lists are flattened; null, false and "" are left out. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return parent;
}

/** element("p.quiet", {title: "A"}, "text", child) */
export function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length > 0) made.classList.add(...classes);
  return fill(made, children);
}

export const heading = (text) => element("h3", {}, text);
export const quote = (text) => element("blockquote", { dir: "auto" }, text);
export const tag = (text) => element("span.tag", {}, text);
export const joined = (items, between = "; ") => items.map((item, n) => [n > 0 && between, item]);
export const onlySome = (shown, total) => shown < total && `Showing the first ${count(shown)} of ${count(total)}.`;

/** A name with its code. Of a web address only the end is shown, and a path of names is no code. */
export function named(id, name) {
  const code = name && name.toLowerCase() !== id.toLowerCase() && !id.endsWith(` > ${name}`) && id.replace(/^https?:.*[/#](?=.)/, "");
  return [element("bdi", {}, name ?? id), code && [" ", element("span.code", { title: id }, code)]];
}

/** Many a category has the name of its parent, which would then say nothing. */
export const within = ({ name, parent }) => parent && parent !== name && element("small", {}, `in ${parent}`);

export const categoryAddress = (id) => `#browse/${encodeURIComponent(id)}`;
export const categoryLink = (id, name) => element("a", { href: categoryAddress(id) }, named(id, name));

export function meter(share) {
  const level = element("span", {});
  level.style.width = `${100 * share}%`;
  return element("span.meter", {}, level);
}

export const chance = (share) => element("span.chance", {}, meter(share), percent(share));

/** Each cell knows its column's title, which a narrow screen shows beside it. */
export function table(titles, rows) {
  const cell = (content, column) => {
    const made = element("td", {}, element("div", {}, content));
    made.dataset.title = titles[column];
    return made;
  };
  const head = element("tr.titles", {}, titles.map((title) => element("th", {}, title)));
  return element("table", {}, head, rows.map((cells) => element("tr", {}, cells.map(cell))));
}

export function markCurrent(container, chosen) {
  for (const old of container.querySelectorAll("[aria-current]")) old.ariaCurrent = null;
  if (chosen) chosen.ariaCurrent = "true";
}

/** On a narrow screen a panel lies below the list that opens it, or has been scrolled away. */
export function bringIntoView(panel) {
  const { top } = panel.getBoundingClientRect();
  if (top < 0 || top > 0.7 * innerHeight) panel.scrollIntoView();
}

/** The up and down arrows move the focus through the visible rows of a list. */
export function arrowKeys(container, moved) {
  container.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const rows = [...container.querySelectorAll("button")].filter((row) => row.offsetParent);
    const row = rows[rows.indexOf(document.activeElement) + step];
    row?.focus();
    if (row) moved?.(row);
    event.preventDefault();
  });
}

/** Whether a key is meant as a shortcut, and not as typing or as one of the browser's own. */
export function isShortcut(event) {
  const typing = event.target.closest("textarea, select, input:not([type=checkbox]), dialog");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey);
}

/**
 * Keeps what is typed into the box, and starts with what the first of the storages has.
 * The session's outlasts a reload of this tab, and the local one also reaches a new tab.
 */
export function keepTyped(box, storages = [sessionStorage]) {
  const key = `${location.pathname} ${document.body.dataset.store} ${box.id}`;
  const keep = (storage) => {
    storage.removeItem(key); // a text too long to keep must not leave an older one
    if (box.value && box.value.length < 1e6) storage.setItem(key, box.value);
  };
  box.value = storages.map((storage) => storage.getItem(key)).find(Boolean) ?? box.value;
  keep(storages[0]);
  box.addEventListener("input", () => storages.forEach(keep));
}
