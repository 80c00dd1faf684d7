// What a popover with the class "menu" needs beyond the browser's own: a place, and the arrow keys.
"use strict";

{
  const GAP = 6;
  const openMenu = () => document.querySelector(".menu:popover-open");
  let opener; // several buttons may share a menu
  let tallest; // so that a menu which shrinks stays on its side

  const place = () => {
    const menu = openMenu();
    if (!menu || !opener?.isConnected) return;
    const { top, bottom, left, right } = opener.getBoundingClientRect();
    const { offsetTop, height, width } = visualViewport; // less the on-screen keyboard
    const [above, below] = [top - offsetTop - 2 * GAP, offsetTop + height - bottom - 2 * GAP];
    tallest = Math.max(tallest, menu.scrollHeight);
    const opensDown = below >= Math.min(above, tallest);
    Object.assign(menu.style, { margin: 0, inset: "0 auto auto 0", maxHeight: `${opensDown ? below : above}px` });
    const start = left + menu.offsetWidth + GAP < width ? left : right - menu.offsetWidth;
    menu.style.left = `${Math.max(start, GAP)}px`;
    menu.style.top = `${opensDown ? bottom + GAP : top - GAP - menu.offsetHeight}px`;
  };

  const sizes = new ResizeObserver(place);
  visualViewport.addEventListener("resize", place);
  addEventListener("scroll", ({ target }) => openMenu()?.contains(target) || place(), true);

  addEventListener("beforetoggle", ({ target, newState }) => {
    if (!target.matches(".menu")) return;
    tallest = 0;
    if (newState === "open") sizes.observe(target);
    else sizes.unobserve(target);
  }, true);

  addEventListener("click", ({ target }) => {
    const button = target.closest("[popovertarget]");
    if (button) opener = button;
    else if (target.closest(".menu :is(a, button).item:not([data-stays])")) target.closest(".menu").hidePopover();
  }, true);

  addEventListener("focusin", ({ target }) => {
    if (target !== opener && !openMenu()?.contains(target)) openMenu()?.hidePopover();
  });

  addEventListener("keydown", (event) => {
    const menu = openMenu();
    if (!menu || event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") {
      event.stopPropagation(); // or it would also stop the answer
      event.preventDefault();
      menu.hidePopover();
      opener?.focus();
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.target.matches("select, [role=combobox]")) return;
    event.preventDefault();
    const items = [...menu.querySelectorAll("a, button, input, select")].filter((item) => !item.disabled && item.checkVisibility());
    const at = items.indexOf(document.activeElement);
    items.at(at < 0 ? Math.min(step, 0) : (at + step) % items.length)?.focus();
  }, true);
}
