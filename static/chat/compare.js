// Comparing two answers: the search in its menu, and what its page does differently.
"use strict";

{
  const { comparison } = document.getElementById("messages").dataset;

  if (comparison) {
    document.addEventListener("htmx:configRequest", ({ detail }) => {
      detail.headers["Chat-Comparison"] = comparison;
    });
    // Both answers are read from their beginning. Where they are stacked, that of the second.
    following = false;
    const second = document.querySelector(".side.second");
    scroller.scrollTop = 0;
    if (second.offsetLeft === document.querySelector(".side").offsetLeft) second.scrollIntoView();
  }
}
