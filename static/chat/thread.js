// The thread: loading more of it, rating an answer and editing a question. It runs after chat.js.
"use strict";

{
  const messages = document.getElementById("messages");

  // Each action says what the page has, so that the answer holds only what differs.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb !== "post" || !messages.firstElementChild) return;
    const ends = [messages.firstElementChild, messages.lastElementChild].map(({ id }) => id.slice(1));
    detail.headers["Chat-Held"] = [...ends, document.getElementById("newer").dataset.newest].join(" ");
  });

  document.addEventListener("htmx:beforeRequest", ({ target, detail }) => {
    if (target.matches(".paging")) target.addEventListener("htmx:beforeSwap", keepPlace, { once: true });
    if (detail.requestConfig.verb === "post" && target.closest("#messages, #elsewhere, #composer")) {
      target.addEventListener("htmx:beforeSwap", acted, { once: true });
    }
  });

  function keepPlace(event) {
    // An action has redrawn the thread since this was asked for.
    if (!event.target.isConnected) return event.preventDefault();
    if (event.target.closest("#newer")) following = false;
    const anchor = messages.firstElementChild;
    const { top } = anchor.getBoundingClientRect();
    queueMicrotask(() => following || (scroller.scrollTop += anchor.getBoundingClientRect().top - top));
  }

  function acted({ target, detail }) {
    if (detail.xhr.status !== 200) return;
    history.replaceState(null, "", location.pathname); // a reload now shows the current branch
    if (target.closest(".branches, #elsewhere")) following = false;
    else if (target.closest(".editor, footer")) following = true;
    // Not after a tap, where focusing the box would bring up the screen's keyboard.
    if (target.matches(":focus-visible, :has(:focus-visible)")) queueMicrotask(() => refocus(target));
  }

  // A button that is redrawn takes the keyboard's place with it.
  function refocus(old) {
    if (document.activeElement !== document.body && !document.activeElement.disabled) return;
    const arrow = document.getElementById(old.id)?.closest(".branches")?.querySelector(":enabled");
    (arrow ?? box).focus({ preventScroll: true });
  }

  messages.addEventListener("click", async ({ target }) => {
    if (!target.matches(".rate button")) return;
    (await import(document.getElementById("rating").dataset.script)).open(target);
  });

  const found = messages.querySelector(".found");
  if (found) {
    following = false;
    found.scrollIntoView();
  }

  // An edit is kept until the server has stored it or the writer cancels it.
  function edit(button) {
    const article = button.closest("article");
    const form = document.getElementById("editor").content.firstElementChild.cloneNode(true);
    const field = form.elements.message;
    const key = `edit:${button.dataset.url}`;
    const fit = () => {
      field.style.height = "auto";
      field.style.height = `${field.scrollHeight}px`;
    };
    field.value = tabStorage.getItem(key) ?? article.querySelector(".bubble").textContent;
    field.required = !article.querySelector(".files");
    field.addEventListener("input", () => {
      fit();
      tabStorage.setItem(key, field.value);
    });
    form.addEventListener("keydown", editorKey);
    form.addEventListener("reset", () => {
      tabStorage.removeItem(key);
      form.remove();
      button.focus();
    });
    form.addEventListener("htmx:beforeSwap", ({ detail: { xhr } }) => {
      if (xhr.status !== 200 || !xhr.responseURL.endsWith(button.dataset.url)) return;
      tabStorage.removeItem(key);
      box.focus();
    });
    form.setAttribute("hx-post", button.dataset.url);
    article.append(form);
    htmx.process(form);
    fit();
    field.focus();
  }

  function editorKey(event) {
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") {
      event.stopPropagation(); // elsewhere it stops the answer
      event.currentTarget.reset();
    } else if (isSendKey(event) && event.target.matches("textarea")) {
      event.preventDefault();
      event.currentTarget.requestSubmit();
    }
  }

  messages.addEventListener("click", ({ target }) => target.matches(".act.edit") && edit(target));
}
