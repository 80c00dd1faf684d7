// Comparing two answers: the menu that asks for the second, and what its page does differently.
"use strict";

{
  const menu = document.getElementById("compare-menu");

  menu.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target !== menu) return;
    const search = menu.querySelector(".model-search");
    const other = [...composer.elements.model.options].find(({ value }) => value !== search.form.dataset.first);
    modelList.fill(search, other?.value);
    if (!touch.matches) setTimeout(() => search.focus()); // the menu shows once its request is over
  });

  menu.addEventListener("model:chosen", ({ target, detail }) => {
    const form = target.closest("form");
    form.elements.model.value = detail;
    form.requestSubmit();
  });

  // A refusal shows in the page's alert.
  menu.addEventListener("htmx:afterRequest", () => menu.hidePopover());

  const { comparison } = document.getElementById("messages").dataset;

  if (comparison) {
    document.addEventListener("htmx:configRequest", ({ detail }) => {
      detail.headers["Chat-Comparison"] = comparison;
    });
    // The keyboard's place goes with a button that is redrawn.
    document.addEventListener("htmx:load", ({ target }) => {
      if (target.matches(".second") && document.activeElement === document.body) target.focus({ preventScroll: true });
    });
    // Both answers are read from their beginning. Where they are stacked, that of the second.
    following = false;
    const second = document.querySelector(".side.second");
    scroller.scrollTop = 0;
    if (second.offsetLeft === document.querySelector(".side").offsetLeft) second.scrollIntoView();
  }
}
