// The browser's part of the sidebar and the header: the drawer, the dialogs, the search and the time zone.
"use strict";

{
  const byId = (id) => document.getElementById(id);
  const [sidebar, opener, query] = ["sidebar", "open-drawer", "q"].map(byId);
  const currentLink = () => sidebar.querySelector("#conversations [aria-current]");

  // The server groups the list by date, so it needs the reader's time zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `chat_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

  const setDrawer = (isOpen) => {
    if (sidebar.classList.contains("open") === isOpen) return;
    sidebar.classList.toggle("open", isOpen);
    opener.ariaExpanded = isOpen;
    document.querySelector(".app > main").inert = isOpen;
    (isOpen ? byId("close-drawer") : opener).focus();
  };

  opener.addEventListener("click", () => setDrawer(true));
  byId("close-drawer").addEventListener("click", () => setDrawer(false));
  byId("shade").addEventListener("click", () => setDrawer(false));
  sidebar.addEventListener("click", ({ target, defaultPrevented }) => {
    if (target.closest("a") && !defaultPrevented) setDrawer(false);
  });
  // The drawer would cover the alert that says why an action failed.
  byId("organise").addEventListener("htmx:afterRequest", ({ detail }) => [200, 400].includes(detail.xhr.status) || setDrawer(false));
  matchMedia("(max-width: 46rem)").addEventListener("change", () => setDrawer(false));

  // Escape also stops an answer. Where it closes something, that must be all that it does.
  const escape = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    if (event.target === query && query.value) search("");
    else if (!document.querySelector(".ask[open]")) {
      if (!sidebar.classList.contains("open")) return;
      setDrawer(false);
    }
    event.stopPropagation();
  };

  document.addEventListener("keydown", escape, { capture: true });

  document.addEventListener("click", ({ target }) => {
    target.closest(".ask [type=button]:not([hx-post])")?.closest("dialog").close();
    const dialog = byId(target.closest("[data-asks]")?.dataset.asks);
    dialog?.showModal();
    if (dialog?.id !== "rename") return;
    dialog.querySelector("input").value = byId("title").textContent;
    dialog.querySelector("input").select();
  });

  // One with a place for it stays open to say why it was refused.
  document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    if (detail.xhr.status !== 400 || !target.closest("#organise-dialog")) target.closest(".ask")?.close();
  });

  document.addEventListener("htmx:oobBeforeSwap", ({ target }) => {
    if (target.matches("#conversations :is(.group, ul)")) currentLink()?.parentElement.remove();
  });

  document.addEventListener("htmx:oobAfterSwap", ({ target }) => {
    if (target.id !== "title") return;
    document.title = `${target.textContent} · agentsite`;
    if (currentLink()) currentLink().textContent = target.textContent;
  });

  const search = (text) => {
    query.value = text;
    query.dispatchEvent(new Event("input"));
  };

  // Whoever signs out leaves nothing in the tab.
  byId("sign-out")?.addEventListener("submit", () => {
    tabStorage.clear();
    addEventListener("pagehide", tabStorage.clear); // after the list has noted its place
  });

  query.addEventListener("input", () => tabStorage.setItem("search", query.value));

  // Markup may have split the word. If it hides it, the message's start stays in view.
  const showMarked = () => {
    const [message, word] = [document.querySelector("#messages .found"), new URLSearchParams(location.search).get("mark")];
    if (!message || !word) return;
    const [walker, texts] = [document.createTreeWalker(message, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) {
      if (!walker.currentNode.parentElement.closest("details, footer, button, math, [hidden], .steps, .tool, .cite, .sources")) texts.push(walker.currentNode);
    }
    let start = texts.map(({ data }) => data).join("").indexOf(word);
    if (start < 0) return;
    for (const text of texts) {
      const [from, to] = [Math.max(start, 0), Math.min(start + word.length, text.length)];
      start -= text.length;
      if (from >= to || text.parentElement.matches("mark.hit")) continue;
      const range = new Range();
      range.setStart(text, from);
      range.setEnd(text, to);
      range.surroundContents(Object.assign(document.createElement("mark"), { className: "hit" }));
    }
    message.querySelector("mark.hit").scrollIntoView({ block: "center" });
  };

  // Until the page has loaded, the browser may still scroll to the address's fragment.
  addEventListener("load", () => requestAnimationFrame(showMarked));
  // The hit that is open loads nothing, and only scrolls to its fragment.
  byId("hits").addEventListener("click", ({ target }) => {
    if (target.closest("a")?.href === location.href) requestAnimationFrame(showMarked);
  });

  byId("hits").addEventListener("htmx:afterSwap", () => {
    for (const hit of byId("hits").querySelectorAll("a")) if (hit.href === location.href) hit.ariaCurrent = "page";
  });

  document.addEventListener("DOMContentLoaded", () => {
    // After a jump to a hit, the others are still at hand.
    if (new URLSearchParams(location.search).has("at")) search(tabStorage.getItem("search") ?? "");
  });
}
