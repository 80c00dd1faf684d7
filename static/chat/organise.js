// The menus that the sidebar's rows and folders share, and the selection of several rows.
"use strict";

{
  const byId = (id) => document.getElementById(id);
  const [sidebar, panel, bar, menu, dialog] = ["sidebar", "organise", "selection", "row-menu", "organise-dialog"].map(byId);
  const list = () => byId("conversations");
  const all = (selector, root = list()) => [...root.querySelectorAll(selector)];
  const rows = () => all("[data-row]").filter((row) => !row.closest("details:not([open])"));
  const linkOf = (row) => row.querySelector("a");
  const idOf = (row) => linkOf(row).pathname.split("/").at(-2);

  // The selection is null until it begins. Only then do rows have boxes.
  let selected = null;
  let anchor;
  const showSelection = () => {
    const present = new Set(all("[data-row]").map(idOf));
    if (selected) selected = new Set([...selected].filter((id) => present.has(id)));
    for (const row of all("[data-row]")) {
      let box = row.querySelector("input");
      if (!selected) box?.remove();
      else {
        box ??= row.insertBefore(Object.assign(document.createElement("input"), { type: "checkbox", ariaLabel: linkOf(row).text }), row.firstChild);
        box.checked = selected.has(idOf(row));
      }
    }
    const [count, actions] = bar.children;
    bar.hidden = !selected;
    count.textContent = count.dataset.text.replace("{count}", selected?.size ?? 0);
    actions.disabled = !selected?.size;
  };

  const select = (row, isRange) => {
    const shown = rows();
    const [to, from] = [shown.indexOf(row), isRange ? shown.findIndex((each) => idOf(each) === anchor) : -1];
    const range = from < 0 ? [row] : shown.slice(Math.min(from, to), Math.max(from, to) + 1);
    const how = (selected ??= new Set()).has(idOf(row)) ? "delete" : "add";
    for (const each of range) selected[how](idOf(each));
    anchor = idOf(row);
    showSelection();
    row.querySelector("input").focus();
  };

  const endSelection = () => {
    const row = document.activeElement.closest("[data-row]") ?? rows().find((each) => idOf(each) === anchor);
    selected = anchor = null;
    showSelection();
    (row ? linkOf(row) : byId("new-folder")).focus({ preventScroll: true });
  };

  // What the last menu was opened on.
  let subject = {};
  const openedOnRows = (chosen) => {
    subject = { ids: chosen.map(idOf), name: linkOf(chosen[0]).text };
    const are = (state) => chosen.every((row) => row.dataset.row === state);
    const applies = { pin: !are("pinned"), unpin: are("pinned"), archive: !are("archived"), restore: are("archived"), share: !selected, rename: !selected, select: !selected };
    for (const item of all(".item", menu)) item.hidden = applies[item.value] === false;
    menu.querySelector("[value=share]").dataset.share = `${linkOf(chosen[0]).pathname}share`;
  };

  sidebar.addEventListener("click", (event) => {
    const { target, shiftKey } = event;
    const [row, button] = [target.closest("[data-row]"), target.closest("button")];
    if (button?.popoverTargetElement === menu) {
      openedOnRows(row ? [row] : all("[data-row]:has(:checked)"));
    } else if (button?.matches(".section > .dots")) {
      subject = { folder: button.parentElement.querySelector("ul").dataset.list, name: button.parentElement.querySelector("span").textContent };
    } else if (button?.id === "new-folder") subject = {};
    else if (button?.id === "end-selection") endSelection();
    else if (button?.value === "select") select(rows().find((each) => idOf(each) === subject.ids[0]));
    else if (button?.id === "all-folders") {
      list().dataset.allFolders = "";
      focusAfter = [`.section:has(#${button.parentElement.previousElementSibling.querySelector("ul").id}) summary`];
      htmx.trigger("#regroup", "regroup");
    } else if (row && (selected || shiftKey)) {
      if (!target.matches("input")) event.preventDefault();
      select(row, shiftKey);
    }
  }, true);

  // Tab may never reach the actions, as the list before them goes on loading.
  sidebar.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("[data-row] > input")) return;
    event.preventDefault();
    const actions = bar.querySelector("[popovertarget]");
    actions.focus();
    actions.click();
  });

  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !selected || event.defaultPrevented || document.querySelector("dialog[open]")) return;
    event.stopPropagation(); // or it would also stop the answer
    endSelection();
  }, true);

  // Selectors for what takes the focus in the new list, the best first.
  let focusAfter = [];
  const rowButton = (id) => `[data-row]:has(> [href$="/${id}/"]) > .dots`;
  const nearSubject = (stays) => {
    if (!subject.ids) return subject.folder ? [`.section:has(#in-${subject.folder}) > .dots`] : [];
    const [ids, chosen] = [rows().map(idOf), new Set(subject.ids)];
    const at = ids.indexOf(subject.ids[0]);
    const neighbour = [...ids.slice(at), ...ids.slice(0, at).reverse()].find((id) => !chosen.has(id));
    return [stays ? subject.ids[0] : neighbour, subject.ids[0]].map(rowButton);
  };

  document.addEventListener("htmx:configRequest", ({ detail: { elt, verb, parameters } }) => {
    if (!panel.contains(elt)) return;
    if (verb === "get") return (parameters.count = subject.ids?.length ?? 1);
    if (subject.ids) parameters.ids = subject.ids.join(" ");
    if (subject.folder) parameters.folder = subject.folder;
    focusAfter = [...nearSubject(parameters.action === "rename"), "#new-folder"];
    panel.firstElementChild.textContent = "";
  });

  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target === dialog) {
      dialog.showModal();
      const input = dialog.querySelector("[data-renames]");
      if (input) Object.assign(input, { value: subject.name }).select();
    } else if (selected && target.matches("[data-row]") && !target.querySelector("input")) showSelection();
  });

  document.addEventListener("htmx:oobAfterSwap", ({ target }) => target.id === "conversations" && showSelection());

  document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr, requestConfig } }) => {
    const isChange = panel.contains(elt) && requestConfig.verb === "post";
    if (!isChange && elt.id !== "regroup") return;
    if (xhr.status === 200) {
      if (isChange) selected = anchor = null;
      showSelection();
      if (isChange) dialog.close();
      const candidates = focusAfter.map((selector) => list().querySelector(selector));
      candidates.find((each) => each?.checkVisibility())?.focus({ preventScroll: true });
    }
    focusAfter = [];
  });

  dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
}
