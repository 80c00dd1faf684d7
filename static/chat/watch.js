// The connection that brings a run to the page, and what the reader is told when it breaks or ends.
"use strict";

{
  // Over HTTP/1.1 a browser allows six connections to a server, so a hidden tab gives up its own.
  const sources = [];

  function release() {
    for (const source of sources.splice(0)) source.close();
  }

  // A browser that has fallen behind delivers all waiting events in one task, and freezes for
  // that long. So each is passed on to htmx in a task of its own.
  const backlog = [];

  function defer(event) {
    if (!event.isTrusted) return;
    event.stopImmediatePropagation();
    const { target, type, data } = event;
    if (type === "close") target.close(); // or it would reconnect meanwhile
    if (backlog.push([target, new MessageEvent(type, { data })]) === 1) setTimeout(deliver);
  }

  function deliver() {
    const [source, event] = backlog.shift();
    if (backlog.length) setTimeout(deliver);
    source.dispatchEvent(event);
  }

  htmx.createEventSource = (url) => {
    const source = new EventSource(url);
    sources.push(source);
    for (const type of ["frame", "close"]) source.addEventListener(type, defer);
    if (document.hidden) release();
    return source;
  };

  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return release();
    const watcher = document.querySelector("[sse-connect]");
    // A new connection begins with a snapshot, which is all the catching up that it takes.
    if (watcher) htmx.swap(watcher, watcher.outerHTML, { swapStyle: "outerHTML" });
    // Catching up on other tabs would take an open editor away, or a reader from an earlier place.
    else if (!document.querySelector(".editor, #newer .paging")) document.getElementById("refresh")?.dispatchEvent(new Event("shown"));
  });

  // A broken stream is tried again for ever. Where the server refused it, the page's status says why.
  document.addEventListener("htmx:sseOpen", ({ target }) => target.classList.remove("lost"));

  document.addEventListener("htmx:sseError", async ({ target, detail }) => {
    target.classList.add("lost");
    if (detail.source.readyState !== EventSource.CLOSED) return;
    const response = await fetch(target.dataset.page, { method: "HEAD" }).catch(() => null);
    if (response?.redirected) {
      location.reload();
    } else if (response?.status === 404) {
      target.remove();
      showAlert(composer.dataset.gone);
    }
  });

  // The messages are no live region. A screen reader gets each from this one, when the run is over.
  const spoken = Object.assign(document.createElement("div"), { id: "spoken" });
  spoken.setAttribute("aria-live", "polite");
  document.body.append(spoken);
  const heard = new Set();
  const STRETCH = 50; // blocks

  // A long answer is taken in stretches, as all of it in one task would freeze the page.
  function* stretches(part) {
    const blocks = [...part.children];
    if (blocks.length <= STRETCH) return yield part.innerText;
    while (blocks.length) yield blocks.splice(0, STRETCH).map((block) => block.innerText).join("\n");
  }

  async function announce(run) {
    const parts = ":is(.markdown, .notice, .tool.waiting .head)";
    const replies = `.assistant[data-run="${run}"]`;
    // The words of a continued answer stand in its first part.
    const first = document.querySelector(`${replies}[data-continues]`)?.dataset.continues;
    for (const part of document.querySelectorAll(`${replies} ${parts}${first ? `, #${first}-text` : ""}`)) {
      const { id } = part.closest("[id]");
      for (const stretch of stretches(part)) {
        const text = stretch.trim();
        if (!text || heard.has(`${id} ${text}`)) continue;
        heard.add(`${id} ${text}`);
        const line = Object.assign(document.createElement("p"), { textContent: text });
        spoken.append(line);
        setTimeout(() => line.remove(), 5000); // or it would be met again by reading on
        await new Promise((resume) => setTimeout(resume));
      }
    }
  }

  document.addEventListener("htmx:sseClose", ({ target }) => {
    setTimeout(() => isAnswering() || announce(target.dataset.watched));
  });
}
