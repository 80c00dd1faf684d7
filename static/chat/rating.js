// The dialog for rating an answer. The page imports this when it is first needed.

// It is fetched each time, so that it names whoever would read the conversation now.
export async function open(button) {
  const { url } = button.parentElement.dataset;
  const dialog = await fetchDialog(`${url}?verdict=${button.value}`);
  if (!dialog) return;
  dialog.addEventListener("submit", (event) => send(event, url));
  dialog.showModal();
}

// Unless it was stored, the dialog stays open with the note.
async function send(event, url) {
  event.preventDefault();
  const { target: form, submitter } = event;
  const isWithdrawn = submitter?.name === "withdraw";
  const request = { method: "POST", body: new URLSearchParams(new FormData(form)) };
  const response = await fetch(isWithdrawn ? submitter.formAction : form.action, request).catch(() => null);
  if (response?.status !== 204) {
    const reason = response?.status === 400 ? await response.text() : form.closest("dialog").dataset.failed;
    form.querySelector(".banner").textContent = reason;
    return;
  }
  // They are looked up only now, as the thread may have been redrawn meanwhile.
  for (const each of document.querySelectorAll(`.rate[data-url="${url}"] button`)) {
    each.setAttribute("aria-pressed", !isWithdrawn && each.value === form.elements.verdict.value);
  }
  form.closest("dialog").close();
}
