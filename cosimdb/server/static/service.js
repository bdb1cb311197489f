// Requests to the service, the sign that one is under way, and what is shown when one fails.

import { byId, element, fill, sentence } from "./elements.js";

const PATIENCE = 60_000;
let underWay = 0;

/** An error has a `status` only if the service itself refused. Otherwise the request may have worked. */
async function exchange(path, options) {
  const unanswered = () => {
    throw new Error("The service does not answer. Is cosimdb serve still running?");
  };
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(PATIENCE) }).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);
  const { detail } = await response.json().catch(() => ({}));
  if (!detail) throw new Error(`The service failed with status ${response.status}.`);
  throw Object.assign(new Error(detail), { status: response.status });
}

async function send(path, options) {
  byId("working").hidden = ++underWay === 0;
  try {
    return await exchange(path, options);
  } finally {
    byId("working").hidden = --underWay === 0;
  }
}

/** A list becomes a repeated parameter. */
function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return `${path}?${new URLSearchParams(pairs)}`;
}

export const get = (path, parameters) => send(address(path, parameters));

/** For what nobody has asked for: it shows no sign, and gives an empty reply if it fails. */
export const getQuietly = (path, parameters) => exchange(address(path, parameters)).catch(() => ({}));

export function post(path, body) {
  const token = byId("token")?.value.replace(/[^!-~]/g, "");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  return send(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export function showProblem(message, retry) {
  const button = retry && element("button", { onclick: retry }, "Try again");
  fill(byId("problem"), message && element("span", {}, sentence(message)), button).hidden = !message;
}

/** Runs what a person asked for. If it fails, says why, and offers it again where that may help. */
export async function attempt(action) {
  showProblem(null);
  try {
    await action();
  } catch (error) {
    showProblem(error.message, ![404, 409].includes(error.status) && (() => attempt(action)));
  }
}

/** Replies can overtake each other. Of the promises passed to `latest`, only the last settles. */
export function onlyLatest() {
  let turn = 0;
  return async function latest(promise) {
    const mine = ++turn;
    await Promise.allSettled([promise]);
    return mine === turn ? promise : new Promise(() => {});
  };
}

/** By default, for as long as it takes to tell that typing has paused. */
export const pause = (milliseconds = 120) => new Promise((resolve) => setTimeout(resolve, milliseconds));
