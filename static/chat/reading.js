// Keeps the reader's place while an answer arrives: the view, the selection and opened blocks.
"use strict";

// The view follows the answer only while the reader is at the bottom.
let following = true;
let lastTop = 0;

function follow() {
  if (!following) return;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

{
  function noteScroll() {
    const atBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
    if (atBottom || scroller.scrollTop < lastTop) following = atBottom;
    lastTop = scroller.scrollTop;
  }

  scroller.addEventListener("scroll", noteScroll);
  document.addEventListener("htmx:afterRequest", follow);
  scroller.addEventListener("load", follow, true); // a picture has no height until then
  follow();

  // A growing message box or a phone's keyboard would otherwise cover the end of the answer.
  new ResizeObserver(() => {
    noteScroll();
    follow();
  }).observe(scroller);

  // A frame may draw the growing block again, and a snapshot the whole run. So an end of the
  // selection is kept as a count of characters within an element whose id outlasts that.
  function placeOf(node, offset) {
    const element = node instanceof Element ? node : node.parentElement;
    const home = element.closest(".markdown[id], .reasoning > div, .tool, article");
    if (!home) return () => [node, offset];
    const before = new Range();
    before.setStart(home, 0);
    before.setEnd(node, offset);
    const count = before.toString().length;
    return () => (node.isConnected && node instanceof Text ? [node, offset] : find(home.id, count));
  }

  function find(id, count) {
    const home = document.getElementById(id);
    if (!home) return null;
    const texts = document.createTreeWalker(home, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      if (count <= texts.currentNode.length) return [texts.currentNode, count];
      count -= texts.currentNode.length;
    }
    return [home, home.childNodes.length];
  }

  // Each of these returns the function that puts back what a frame has replaced.
  function keepSelection() {
    const selection = getSelection();
    const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
    if (selection.isCollapsed || !scroller.contains(anchorNode)) return () => {};
    const places = [placeOf(anchorNode, anchorOffset), placeOf(focusNode, focusOffset)];
    return () => {
      if (anchorNode.isConnected && focusNode.isConnected) return;
      const [anchor, focus] = places.map((place) => place());
      if (anchor && focus) selection.setBaseAndExtent(...anchor, ...focus);
    };
  }

  function keepBlocks() {
    const blocks = [...scroller.querySelectorAll("details.touched")];
    const homes = blocks.map((block) => block.closest("article").id);
    return () => {
      for (const [index, old] of blocks.entries()) {
        const block = document.querySelector(`#${homes[index]} > details`);
        if (!block || old.isConnected) continue;
        block.open = old.open;
        block.classList.add("touched");
      }
    };
  }

  function keepView(watcher) {
    const top = scroller.scrollTop;
    const article = scroller.querySelector(`[data-run="${watcher.dataset.watched}"]`);
    return () => {
      if (article && !article.isConnected) lastTop = scroller.scrollTop = top;
    };
  }

  // The end of an answer brings the row of its steps, which then fold unless they are being read.
  function keepPlaceInAnswer() {
    const restore = following ? null : steps.keepPlace();
    return () => {
      if (!steps.fold({ sparesVisible: !following })) return;
      restore?.();
      lastTop = scroller.scrollTop;
    };
  }

  // What the reader has opened or closed stays so.
  scroller.addEventListener("click", ({ target }) => {
    target.closest("article > details > summary")?.parentElement.classList.add("touched");
  });

  let restorers = [];

  document.addEventListener("htmx:sseBeforeMessage", ({ target }) => {
    noteScroll(); // its event comes only with the next paint, which may be after this frame
    restorers = [keepBlocks(), keepSelection(), keepView(target), keepPlaceInAnswer(), follow];
  });

  document.addEventListener("htmx:sseMessage", () => {
    for (const restore of restorers.splice(0)) restore();
  });
}
