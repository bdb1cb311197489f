// The API page sends each request that only reads, and shows this store's own answer.

const ITEMS = 2, CHARACTERS = 120;

/** Long lists and texts are cut short, and say so. */
function shortened(_, value) {
  if (typeof value === "string" && value.length > CHARACTERS) return `${value.slice(0, CHARACTERS)}…`;
  return Array.isArray(value) && value.length > ITEMS + 1 ? [...value.slice(0, ITEMS), `… ${value.length - ITEMS} more`] : value;
}

for (const button of document.querySelectorAll(".copy")) {
  button.onclick = async () => {
    const command = button.closest("section").querySelector(".request");
    getSelection().selectAllChildren(command);
    // Over plain HTTP off loopback there is no clipboard to write to.
    button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl-C";
    await navigator.clipboard?.writeText(command.textContent).catch(() => (button.textContent = "Press Ctrl-C"));
  };
}

for (const answer of document.querySelectorAll(".answer[data-address]")) {
  const { address, body, media } = answer.dataset;
  answer.textContent = await fetch(address, body ? { method: "POST", headers: { "Content-Type": media }, body } : {})
    .then(async (reply) => JSON.stringify(await reply.json(), shortened, 2))
    .catch(() => "The service does not answer. Reload the page to try again.");
}
