// The dialog for the system prompt. The page imports this when it is first needed.

let dialog;
let unsaved = null;

// It is fetched each time, so that it opens on the text that is in use.
export async function open(address) {
  const fetched = await fetchDialog(address);
  if (!fetched) return;
  dialog = fetched;
  const text = dialog.querySelector("textarea");
  if (firstPrompt()?.disabled === false) text.value = firstPrompt().value;
  listen(text, text.value);
  htmx.process(dialog);
  dialog.showModal();
}

function listen(text, inUse) {
  const bringBack = dialog.querySelector("#unsaved");
  bringBack.hidden = unsaved === null || unsaved === inUse;
  bringBack.addEventListener("click", (event) => {
    event.stopPropagation();
    text.value = unsaved;
    bringBack.hidden = true;
    text.focus();
  });
  text.addEventListener("input", () => (unsaved = text.value));
  // Unchanged words must not become the conversation's own because the agent has moved on.
  dialog.addEventListener("htmx:confirm", (event) => {
    if (text.value !== inUse) return;
    event.preventDefault();
    dialog.close();
  });
  // Unless it was stored, the dialog stays open. An alert on the page behind would be out of sight.
  dialog.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.xhr.status === 200) unsaved = null;
    else event.stopPropagation();
  });
  for (const name of ["htmx:sendError", "htmx:responseError"]) {
    dialog.addEventListener(name, (event) => {
      event.stopPropagation();
      dialog.querySelector("#prompt-alert").textContent = dialog.dataset.failed;
    });
  }
}
