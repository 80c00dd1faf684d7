// Folds and opens the steps of finished answers. It needs no other script, so any page may load it.
"use strict";

const steps = (() => {
  const STEP = ".reasoning, [data-routine], .usage, article:has(> .after-remark) > .markdown";
  const chosen = new Map(); // whether an answer is open, by its first article, if not as usual
  const known = new WeakSet(); // the rows that are as they should be
  const view = document.getElementById("scroller") ?? document.scrollingElement;
  let areOpen = "open" in document.currentScript.dataset;

  const rows = () => [...document.querySelectorAll(".steps > button")];
  const turnOf = (node) => node.closest("article")?.dataset.turn;
  const articlesOf = (turn) => [...document.querySelectorAll(`article[data-turn="${turn}"]`)];

  function draw(row) {
    const isOpen = chosen.get(turnOf(row)) ?? areOpen;
    known.add(row);
    row.ariaExpanded = isOpen;
    for (const box of row.parentElement.querySelectorAll("input")) box.checked = areOpen;
    for (const article of articlesOf(turnOf(row))) article.classList.toggle("folded", !isOpen);
  }

  function isInView(part) {
    const { top, bottom, height } = part.getBoundingClientRect();
    const edge = Math.max(view.getBoundingClientRect().top, 0);
    return height > 0 && bottom > edge && top < edge + view.clientHeight;
  }

  function isInUse(step, sparesVisible) {
    const selection = getSelection();
    return (
      step.matches(":focus-within, .touched[open]") ||
      (!selection.isCollapsed && selection.containsNode(step, true)) ||
      (sparesVisible && isInView(step))
    );
  }

  // Brings new rows into their state, and says whether there were any.
  function fold({ sparesVisible = false } = {}) {
    const fresh = rows().filter((row) => !known.has(row));
    for (const row of fresh) {
      const unfolded = articlesOf(turnOf(row)).filter((article) => !article.matches(".folded"));
      const parts = unfolded.flatMap((article) => [...article.children, ...article.lastElementChild.children]);
      if (parts.some((part) => part.matches(STEP) && isInUse(part, sparesVisible))) chosen.set(turnOf(row), true);
    }
    fresh.forEach(draw);
    return fresh.length > 0;
  }

  // Returns the function that scrolls something back to where it is now. A snapshot keeps its id.
  function keepPlace(anchor = [...view.querySelectorAll("article > [id], .reasoning > div")].find(isInView)) {
    if (!anchor) return () => {};
    const { top } = anchor.getBoundingClientRect();
    return () => {
      const now = anchor.isConnected ? anchor : document.getElementById(anchor.id);
      if (now?.offsetParent) view.scrollTop += now.getBoundingClientRect().top - top;
    };
  }

  // A search hit or a link may land inside the steps.
  function reveal(target) {
    const turn = target && turnOf(target);
    if (!turn || !(target.closest(STEP) || target.querySelector(":scope > :is([data-routine], .after-remark)"))) return;
    chosen.set(turn, true);
    rows().forEach(draw);
    target.scrollIntoView();
  }

  document.addEventListener("click", ({ target }) => {
    const row = target.closest(".steps > button");
    if (!row) return;
    chosen.set(turnOf(row), row.ariaExpanded !== "true");
    draw(row);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".steps input")) return;
    const restore = keepPlace(target);
    areOpen = target.checked;
    chosen.clear();
    chosen.set(turnOf(target), true); // it has the focus
    rows().forEach(draw);
    restore();
  });

  // A stream's frames are reading.js's to fold, as it knows the reader's place.
  document.addEventListener("htmx:oobAfterSwap", ({ detail }) => detail.target.id === "messages" && fold());
  addEventListener("hashchange", () => reveal(document.querySelector(":target")));

  const found = document.querySelector("article.found");
  const wasAtEnd = view.scrollTop > 0 && view.scrollHeight - view.scrollTop - view.clientHeight < 24;
  fold();
  if (found) found.scrollIntoView();
  else if (wasAtEnd) view.scrollTop = view.scrollHeight;
  reveal(document.getElementById(location.hash.slice(1)) ?? found);
  return { fold, keepPlace };
})();
