// Keeps the sidebar's list where it was, on the next page and when the server draws it again.
"use strict";

{
  const MAX_LISTS = 50; // they go into an address
  const list = () => document.getElementById("conversations");
  const count = (selector, root = list()) => root.querySelectorAll(selector).length;

  // The server draws the list again from the number of rows in each of its open lists.
  const openLists = () => ({
    recent: count(":scope > [data-row='']:not(.further)"),
    pinned: count(":scope > [data-row=pinned]:not(.further)"),
    ...("allFolders" in list().dataset && { folders: 0 }),
    ...Object.fromEntries([...list().querySelectorAll("[open] > ul")].slice(0, MAX_LISTS).map((ul) => [ul.dataset.list, count("[data-row]", ul)])),
  });
  let { top = 0, lists: awaited } = JSON.parse(tabStorage.getItem("list")) ?? {};
  const wanted = () => ({ ...openLists(), ...awaited });
  let hasShownCurrent = false;

  // A list has no position while the drawer or a search hides it.
  const appearances = new ResizeObserver(() => {
    if (awaited || !list().offsetHeight) return;
    list().scrollTop = top;
    if (!hasShownCurrent) list().querySelector(".current")?.scrollIntoView({ block: "nearest" });
    [top, hasShownCurrent] = [list().scrollTop, true];
  });
  list().parentElement.addEventListener("scroll", ({ target }) => {
    if (target === list() && target.offsetHeight && !awaited) top = target.scrollTop;
  }, true);
  addEventListener("pagehide", () => tabStorage.setItem("list", JSON.stringify({ top, lists: wanted() })));

  document.addEventListener("DOMContentLoaded", () => {
    const has = openLists();
    if (!top) delete awaited?.recent; // its later rows are out of view
    if (Object.entries(awaited ?? {}).every(([name, rows]) => has[name] >= rows)) awaited = null;
    if (awaited || list().dataset.zone !== Intl.DateTimeFormat().resolvedOptions().timeZone) htmx.trigger("#regroup", "regroup");
    list().classList.toggle("awaited", Boolean(awaited));
    appearances.observe(list());
  });

  const drawsList = (elt, verb) => elt.id === "regroup" || (verb === "post" && elt.closest("#organise, #pin"));

  document.addEventListener("htmx:configRequest", ({ detail: { elt, verb, parameters } }) => {
    if (!drawsList(elt, verb)) return;
    parameters.current = document.getElementById("organise").dataset.current;
    parameters.shown = Object.entries(wanted()).map((pair) => pair.join(":")).join(" ");
  });

  document.addEventListener("htmx:oobAfterSwap", ({ target }) => {
    if (target.id !== "conversations") return;
    list().scrollTop = top;
    appearances.disconnect();
    appearances.observe(list());
  });

  // The open conversation's own row has come, so the one that stood in for it goes.
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (!target.matches("#conversations .current")) return;
    for (const row of list().querySelectorAll(".current")) if (row !== target) row.remove();
  });

  document.addEventListener("htmx:afterRequest", ({ detail: { elt, requestConfig } }) => {
    if (!drawsList(elt, requestConfig.verb)) return;
    awaited = null; // even if it failed
    list().classList.remove("awaited");
  });
}
