// A list of the composer's models that can be searched. The row that is picked reports "model:chosen".
"use strict";

// Each of these takes the list's search field.
const modelList = {
  of: (search) => document.getElementById(search.getAttribute("aria-controls")),
  rows: (search) => [...modelList.of(search).querySelectorAll("[role=option]")],
  active: (search) => modelList.of(search).querySelector(".active"),

  activate(search, row) {
    modelList.active(search)?.classList.remove("active");
    row?.classList.add("active");
    row?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-activedescendant", row?.id ?? "");
  },

  fill(search, activeValue) {
    const make = (properties) => Object.assign(document.createElement("div"), properties);
    const plain = (text) => text.normalize("NFKC").toLowerCase();
    const [list, words] = [modelList.of(search), plain(search.value).split(/\s+/)];
    const groups = [...composer.elements.model.children].map(({ label, children }) => {
      const group = make({ role: "group", ariaLabel: label });
      for (const { index, text, value, selected } of children) {
        if (!words.every((word) => plain(`${label} ${text}`).includes(word))) continue;
        const ariaSelected = selected && composer.contains(search);
        const row = make({ id: `${list.id}-${index}`, className: "item", role: "option", ariaSelected, textContent: text });
        group.appendChild(row).dataset.value = value;
      }
      return group;
    });
    list.replaceChildren(...groups.filter((group) => group.firstChild));
    const [rows, status] = [modelList.rows(search), list.nextElementSibling];
    status.textContent = rows.length ? "" : status.dataset.text;
    modelList.activate(search, rows.find(({ dataset }) => dataset.value === activeValue) ?? rows[0]);
  },
};

{
  const choose = (row) => row.dispatchEvent(new CustomEvent("model:chosen", { bubbles: true, detail: row.dataset.value }));

  for (const type of ["input", "compositionend"]) {
    document.addEventListener(type, ({ target, isComposing }) => {
      if (target.matches(".model-search") && !isComposing) modelList.fill(target);
    });
  }

  document.addEventListener("keydown", (event) => {
    const search = event.target;
    if (!search.matches(".model-search") || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    const [rows, active] = [modelList.rows(search), modelList.active(search)];
    if (event.keyCode === 229 || !active) return;
    if (step) modelList.activate(search, rows.at((rows.indexOf(active) + step) % rows.length));
    else if (event.key === "Enter") choose(active);
  });

  document.addEventListener("click", ({ target }) => target.matches(".model-list [role=option]") && choose(target));

  // A provider's own list may come while one is open.
  document.addEventListener("htmx:load", ({ target }) => {
    const search = document.querySelector(":popover-open .model-search");
    if (search && target.matches("optgroup, option:last-child")) modelList.fill(search, modelList.active(search)?.dataset.value);
  });
}
