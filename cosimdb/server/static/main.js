// The address's #view/argument decides what is shown, so that links and the Back button work.

import * as audit from "./audit.js";
import * as browse from "./browse.js";
import * as classify from "./classify.js";
import { byId, isShortcut, markCurrent } from "./elements.js";
import { claim } from "./queue.js";
import { attempt, getQuietly, pause } from "./service.js";
import { showStatus } from "./status.js";

const VIEWS = new Map([["classify", classify], ["browse", browse], ["audit", audit]]);
const WATCH = 2000;

function addressed() {
  const [view, ...rest] = location.hash.slice(1).split("/");
  return [view || "classify", rest.join("/")];
}

function decoded(argument) {
  try {
    return decodeURIComponent(argument);
  } catch {
    return argument;
  }
}

async function route() {
  const [view, argument] = addressed();
  for (const name of VIEWS.keys()) byId(name).hidden = name !== view;
  const views = document.querySelector("header nav");
  markCurrent(views, [...views.children].find((link) => link.hash === `#${view}`));
  byId("similar").close();
  if (!VIEWS.has(view)) throw Object.assign(new Error("This address names no page. Choose one above."), { status: 404 });
  await VIEWS.get(view).show(decoded(argument));
}

/** An ingest or a retrain may have made what is shown untrue. Asking also renews the page's claim. */
async function watch() {
  for (let seen = document.body.dataset.generation; ; await pause(WATCH)) {
    const reply = await getQuietly("review/generation", claim());
    if (!reply.generation || reply.generation === seen) continue;
    seen = reply.generation;
    showStatus();
    browse.forget();
    const [view, argument] = addressed();
    VIEWS.get(view)?.refresh(decoded(argument));
  }
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || !isShortcut(event)) return;
  const boxes = [...document.querySelectorAll("textarea, [type=search]")];
  boxes.find((box) => box.offsetParent)?.focus();
  event.preventDefault();
});
addEventListener("hashchange", () => attempt(route));
attempt(route);
showStatus();
watch();
