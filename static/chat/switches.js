// The composer's two menus. A new version of the agent replaces them, so nothing here holds on to a part.
"use strict";

{
  const byId = (id) => document.getElementById(id);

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

  composer.addEventListener("model:chosen", ({ detail }) => {
    composer.elements.model.value = detail;
    composer.elements.model.dispatchEvent(new Event("change", { bubbles: true }));
    byId("model-menu").hidePopover();
    byId("open-models").focus();
  });

  // These listen on the way down, so that the menu posts its switches once they fit the model.
  composer.addEventListener("change", (event) => {
    if (event.target.id === "model-search") return event.stopPropagation();
    if (event.target.name === "model") fitToModel();
    labelButtons();
  }, true);

  composer.addEventListener("beforetoggle", ({ target, newState }) => {
    if (target.id !== "model-menu" || newState !== "open") return;
    const search = Object.assign(byId("model-search"), { value: "", autofocus: !touch.matches });
    modelList.fill(search, composer.elements.model.value);
    requestAnimationFrame(() => modelList.activate(search, modelList.active(search)));
  }, true);

  composer.addEventListener("click", async ({ target }) => {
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
    if (!target.matches("option:not(:last-child)")) labelButtons();
  });

  labelButtons();
  addEventListener("pageshow", () => {
    fitToModel(); // a browser may have restored another choice
    labelButtons();
  });
}
