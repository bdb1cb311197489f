// The address's #view/argument decides what is shown, so that links and the Back button work.

import { showAudit } from "./audit.js";
import { showBrowse } from "./browse.js";
import { showClassify } from "./classify.js";
import { byId, isShortcut, markCurrent, plural } from "./elements.js";
import { get } from "./service.js";

const VIEWS = new Map([["classify", showClassify], ["browse", showBrowse], ["audit", showAudit]]);

async function route() {
  const [asked, argument = ""] = location.hash.slice(1).split("/");
  const view = VIEWS.has(asked) ? asked : "classify";
  for (const name of VIEWS.keys()) byId(name).hidden = name !== view;
  const views = document.querySelector("header nav");
  markCurrent(views, views.querySelector(`[href$="#${view}"]`));
  byId("problem").hidden = true;
  await VIEWS.get(view)(decodeURIComponent(argument));
}

async function showStatus() {
  const status = await get("status");
  const facts = [plural(status.documents, "document"), plural(status.categories, "category", "categories")];
  if (status.behind) facts.push("the model is behind: run cosimdb retrain");
  byId("status").textContent = facts.join(" · ");
}

addEventListener("unhandledrejection", (event) => {
  Object.assign(byId("problem"), { hidden: false, textContent: event.reason.message });
  event.preventDefault();
});
addEventListener("input", () => (byId("problem").hidden = true));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || !isShortcut(event)) return;
  document.querySelector(".view:not([hidden]) :is(textarea, [type=search])").focus();
  event.preventDefault();
});
addEventListener("hashchange", route);
route();
showStatus();
