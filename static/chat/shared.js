// A shared conversation: what a keyboard and a screen reader need of its Markdown.
"use strict";

// markdown.js calls this when a passage cannot be fetched. The browser's own page then says why.
const showOffline = () => location.assign(document.activeElement.href ?? location.href);

for (const part of document.querySelectorAll(".markdown :is(pre, table, math[display=block], input)")) {
  if (part.matches("input")) part.ariaLabel = scroller.dataset.task;
  else part.tabIndex = 0; // it may scroll sideways
}

// A picture that an answer's own text shows is not shown among the returned files as well.
const inText = new Set([...document.querySelectorAll(".markdown img")].map(({ src }) => src));
for (const image of document.querySelectorAll(".returned img")) image.closest("li").hidden = inText.has(image.src);
