// The composer's two menus. A new version of the agent replaces them, so nothing here holds on to a part.
"use strict";

{
  const byId = (id) => document.getElementById(id);
  const make = (properties) => Object.assign(document.createElement("div"), properties);
  const plain = (text) => text.normalize("NFKC").toLowerCase();
  const rows = () => [...byId("model-list").querySelectorAll("[role=option]")];
  const activeRow = () => byId("model-list").querySelector(".active");

  // Each model's option says which switches it has, so they are right before the next send.
  function fitToModel() {
    const { model, effort } = composer.elements;
    const { dataset } = model.selectedOptions[0];
    const efforts = dataset.efforts.split(" ").filter(Boolean);
    const chosen = effort.value;
    const levels = [...byId("efforts").content.cloneNode(true).children];
    effort.replaceChildren(effort.options[0], ...levels.filter(({ value }) => efforts.includes(value)));
    effort.value = efforts.includes(chosen) ? chosen : "";
    effort.disabled = efforts.length === 0;
    byId("thinking").disabled = !("thinking" in dataset);
  }

  function thinkingState() {
    const { model, effort } = composer.elements;
    const { on, off } = byId("model-state").dataset;
    if (byId("thinking").disabled) return "";
    if (!byId("thinking").querySelector(":checked")) return off;
    if (effort.value) return effort.selectedOptions[0].text;
    return model.value ? "" : on; // only the local model may not think by default
  }

  function labelButtons() {
    byId("model-name").textContent = byId("open-models").title = composer.elements.model.selectedOptions[0].text;
    byId("model-state").textContent = thinkingState();
    const count = composer.querySelectorAll("[name=tools_on]:not(:checked)").length;
    byId("tools-off").textContent = count ? byId("tools-off").dataset.text.replace("{count}", count) : "";
  }

  function activate(row) {
    activeRow()?.classList.remove("active");
    row?.classList.add("active");
    row?.scrollIntoView({ block: "nearest" });
    byId("model-search").setAttribute("aria-activedescendant", row?.id ?? "");
  }

  function listModels(activeValue) {
    const words = plain(byId("model-search").value).split(/\s+/);
    const groups = [...composer.elements.model.children].map(({ label, children }) => {
      const group = make({ role: "group", ariaLabel: label });
      for (const { index, text, value, selected } of children) {
        if (!words.every((word) => plain(`${label} ${text}`).includes(word))) continue;
        const row = make({ id: `model-${index}`, className: "item", role: "option", ariaSelected: selected, textContent: text });
        group.appendChild(row).dataset.value = value;
      }
      return group;
    });
    byId("model-list").replaceChildren(...groups.filter((group) => group.firstChild));
    byId("no-model").textContent = rows().length ? "" : byId("no-model").dataset.text;
    activate(rows().find(({ dataset }) => dataset.value === activeValue) ?? rows()[0]);
  }

  function choose(row) {
    composer.elements.model.value = row.dataset.value;
    composer.elements.model.dispatchEvent(new Event("change", { bubbles: true }));
    byId("model-menu").hidePopover();
    byId("open-models").focus();
  }

  // These listen on the way down, so that the menu posts its switches once they fit the model.
  composer.addEventListener("change", (event) => {
    if (event.target.id === "model-search") return event.stopPropagation();
    if (event.target.name === "model") fitToModel();
    labelButtons();
  }, true);

  composer.addEventListener("beforetoggle", ({ target, newState }) => {
    if (target.id !== "model-menu" || newState !== "open") return;
    Object.assign(byId("model-search"), { value: "", autofocus: !touch.matches });
    listModels(composer.elements.model.value);
    requestAnimationFrame(() => activate(activeRow()));
  }, true);

  for (const type of ["input", "compositionend"]) {
    composer.addEventListener(type, ({ target, isComposing }) => {
      if (target.id === "model-search" && !isComposing) listModels();
    });
  }

  composer.addEventListener("keydown", (event) => {
    if (event.target.id !== "model-search" || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (event.keyCode === 229 || !activeRow()) return;
    if (step) activate(rows().at((rows().indexOf(activeRow()) + step) % rows().length));
    else if (event.key === "Enter") choose(activeRow());
  });

  composer.addEventListener("click", async ({ target }) => {
    if (target.matches("[role=option]")) choose(target);
    if (target.closest("#choose-files")) composer.elements.files.click();
    const prompt = target.closest("#prompt")?.dataset; // its dialog loads on demand
    if (prompt) (await import(prompt.script)).open(prompt.dialog);
  });

  // A button that is replaced while it is pressed, or awaits its answer, would lose the click.
  composer.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
    if (detail.requestConfig?.verb !== "get" || !target.closest("#tools:has(:active, button.htmx-request)")) return;
    detail.shouldSwap = false;
    htmx.trigger(target, "again");
  });

  // Models, tools or a whole new menu have come.
  composer.addEventListener("htmx:load", ({ target }) => {
    if (target.matches("optgroup")) fitToModel();
    if (target.matches("option:not(:last-child)")) return;
    labelButtons();
    if (target.closest("#model-menu:popover-open")) listModels(activeRow()?.dataset.value);
  });

  labelButtons();
  addEventListener("pageshow", () => {
    fitToModel(); // a browser may have restored another choice
    labelButtons();
  });
}
