// Requests to the service. A failure is thrown, and main.js shows it.

async function send(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The service does not answer. Is cosimdb serve still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The service failed with status ${response.status}.`);
}

export async function get(path, parameters = {}) {
  return (await send(`${path}?${new URLSearchParams(parameters)}`)).json();
}

export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export async function classify(question) {
  return (await post("classify", question)).json();
}

/** Replies can overtake each other. Of the promises passed to `latest`, only the last resolves. */
export function onlyLatest() {
  let turn = 0;
  return async function latest(promise) {
    const mine = ++turn;
    const result = await promise;
    return mine === turn ? result : new Promise(() => {});
  };
}

/** Resolves when typing has paused for a moment. */
export const pause = () => new Promise((resolve) => setTimeout(resolve, 120));
