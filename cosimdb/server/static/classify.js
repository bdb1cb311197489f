// A text's candidates in their tree, and the reasons for the chosen one.

import {
  arrowKeys, byId, categoryLink, element, fill, heading, markCurrent, meter, percent, quote,
} from "./elements.js";
import { classify, get, onlyLatest, pause } from "./service.js";
import { wordChip } from "./similar.js";

const latest = onlyLatest();

export function showClassify() {
  byId("text").focus();
  if (!byId("candidates").childElementCount) return update();
}

async function update() {
  await latest(pause());
  const text = byId("text").value;
  const precision = Number(byId("precision").value) || null;
  const answer = text.trim() ? await latest(classify({ text, precision, explain: true })) : null;
  fill(byId("verdict"), answer && (await latest(verdict(answer))));
  fill(byId("candidates"), answer && branches(grow(answer.candidates), answer.labels));
  for (const part of ["candidates", "reasons"]) byId(part).closest("section").hidden = !answer?.candidates.length;
  byId("candidates").querySelector("[data-best]")?.click();
}

async function verdict({ decision, labels, candidates, reason, known }) {
  if (decision === "abstained") return [element("b", {}, "No label: "), reason];
  if (decision === "backed_off") {
    const broader = await get("review/category", { id: labels[0] });
    return ["Safe only as far as ", element("b", {}, broader.name)];
  }
  const names = labels.map((id) => candidates.find((it) => it.category === id)?.name ?? id);
  return [known ? "This text is stored under " : "Filed under ", element("b", {}, names.join("; "))];
}

/** Merges the candidates' paths. Namesakes under one parent stay apart. */
function grow(candidates) {
  const root = { children: [] };
  candidates.forEach((candidate, rank) => {
    let node = root;
    candidate.path.forEach((name, depth) => {
      const last = depth === candidate.path.length - 1;
      let next = node.children.find((child) => child.name === name && !(last && child.candidate));
      if (!next) node.children.push((next = { name, children: [] }));
      node = next;
    });
    Object.assign(node, { candidate, rank });
  });
  return root;
}

function branches({ children }, labels) {
  return children.map((node) => {
    const names = [node.name];
    while (!node.candidate && node.children.length === 1 && !node.children[0].candidate) {
      node = node.children[0];
      names.push(node.name);
    }
    const row = node.candidate ? candidateRow(node, labels) : element("div.row", {}, names.join(" › "));
    return element("li", {}, row, node.children.length > 0 && element("ul", {}, branches(node, labels)));
  });
}

function candidateRow({ candidate, rank }, labels) {
  const choose = () => {
    markCurrent(byId("candidates"), row);
    showReasons(candidate);
  };
  const row = element(
    "button.row",
    { onclick: choose, onfocus: choose },
    element("span.name", {}, candidate.name),
    labels.includes(candidate.category) && element("span.tag", {}, "label"),
    meter(candidate.probability),
    element("span.share", {}, percent(candidate.probability)),
  );
  row.toggleAttribute("data-best", rank === 0);
  return row;
}

function showReasons({ category, name, explanation }) {
  const part = (title, style, items) => items.length > 0 && [heading(title), element(style, {}, items)];
  const effect = ({ word, effect }) => wordChip(word, `${effect > 0 ? "+" : "−"}${Math.abs(effect).toFixed(2)}`);
  const bridge = ({ word, similar_to }) => wordChip(word, `≈ ${similar_to}`);
  const example = ({ id, text }) => Object.assign(quote(text), { title: `Document ${id}` });
  fill(
    byId("reasons"),
    element("h2", {}, "Why ", categoryLink(category, name), " ", name !== category && element("small", {}, category)),
    part("Words for it, in log-odds", "div.chips", explanation.words_for.map(effect)),
    part("Words against it", "div.chips.against", explanation.words_against.map(effect)),
    part("New to it, but co-similar to its words", "div.chips", explanation.bridges.map(bridge)),
    part("Words in its name", "div.chips", explanation.name_matches.map((word) => wordChip(word))),
    part("Its nearest documents", "div", explanation.neighbours.map(example)),
  );
}

byId("text").addEventListener("input", update);
byId("precision").addEventListener("change", update);
arrowKeys(byId("candidates"));
