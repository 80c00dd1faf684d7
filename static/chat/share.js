// The dialog that shares a conversation, and the Copy button beside a link.
"use strict";

{
  let dialog;

  document.addEventListener("click", (event) => {
    const { target, detail } = event;
    // After the first click of two, the Revoke of another link may lie under the pointer.
    if (detail > 1 && target.matches(".share-link button")) return event.preventDefault();
    const address = target.closest("[data-share]")?.dataset.share;
    if (address) open(address);
    else if (target.matches(".share-link [data-copied]")) copy(target);
    else if (target.matches(".share-link [readonly]")) target.select();
  });

  async function open(address) {
    const fetched = await fetchDialog(address);
    if (!fetched) return;
    dialog = fetched;
    dialog.addEventListener("keydown", (key) => key.stopPropagation()); // elsewhere Escape stops the answer
    dialog.addEventListener("click", (event) => {
      if (!event.target.matches("[data-copied]")) return;
      event.stopPropagation(); // in other dialogs, such a button is Cancel
      copy(event.target);
    });
    dialog.addEventListener("submit", send);
    const sheet = dialog.querySelector("link");
    sheet.onload = sheet.onerror = () => dialog.showModal();
  }

  async function send(event) {
    const { target: form, submitter } = event;
    if (submitter?.formMethod === "dialog") return;
    event.preventDefault();
    const body = new URLSearchParams(new FormData(form));
    // The branch that this tab shows. A comparison shows two.
    if (!composer.closest(".compares")) body.set("leaf", composer.elements.leaf.value);
    const response = await fetch(form.action, { method: "POST", headers: { "HX-Request": "true" }, body }).catch(() => null);
    const text = await response?.text();
    const isDone = response?.ok && !response.redirected;
    dialog.querySelector(".banner").textContent = isDone ? "" : response?.status === 400 ? text : dialog.dataset.failed;
    if (!isDone) return;
    if (response.status === 204) {
      form.closest("li").remove();
      dialog.querySelector(".primary").focus();
    } else {
      dialog.querySelector(".share-links").outerHTML = text;
      dialog.querySelector(".made [data-copied]").focus();
    }
  }

  // navigator.clipboard exists only in a secure context. If this fails too, the link is left selected.
  function copy(button) {
    button.form.querySelector("[readonly]").select();
    if (!document.execCommand("copy")) return;
    button.focus();
    button.dataset.label ??= button.textContent;
    button.textContent = button.dataset.copied;
    setTimeout(() => (button.textContent = button.dataset.label), 1500);
  }
}
