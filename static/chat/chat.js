// The composer: keys, the draft and a send that fails. The server renders the rest.
"use strict";

const composer = document.getElementById("composer");
const box = composer.elements.message;
const scroller = document.getElementById("scroller");
const isAnswering = () => document.querySelector("[sse-connect]") !== null;
const showAlert = (text) => (document.getElementById("alert").textContent = text);

// The draft survives a reload, and leaves the box only once the server has stored it.
const draftKey = `draft:${composer.action}`;
let textInFlight = "";

function draftChanged() {
  if (box.value) tabStorage.setItem(draftKey, box.value);
  else tabStorage.removeItem(draftKey);
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

box.value ||= tabStorage.getItem(draftKey) ?? "";
draftChanged();
box.addEventListener("input", draftChanged);

composer.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (target.id === "stop" && !isAnswering()) detail.parameters.unwatched = "true";
  if (target !== composer) return;
  textInFlight = box.value;
});

composer.addEventListener("chat:sent", () => {
  if (box.value.startsWith(textInFlight)) box.value = box.value.slice(textInFlight.length);
  draftChanged();
  following = true;
});

// Whatever a tab does, it does on the branch that it shows.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "post") detail.parameters.leaf = composer.elements.leaf.value;
});

// A phone has no Shift+Enter, so there Enter breaks the line.
const touch = matchMedia("(pointer: coarse)");

function isSendKey({ key, keyCode, isComposing, shiftKey, ctrlKey, metaKey }) {
  // Safari ends a composition before the Enter that confirms it, which then has key code 229.
  if (key !== "Enter" || shiftKey || isComposing || keyCode === 229) return false;
  return !touch.matches || ctrlKey || metaKey;
}

box.addEventListener("keydown", (event) => {
  if (!isSendKey(event)) return;
  event.preventDefault();
  if (box.value.trim() && !isAnswering()) composer.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing || event.keyCode === 229) return;
  const cancel = document.getElementById("cancel");
  if (!cancel.hidden) cancel.click();
  else if (isAnswering()) document.getElementById("stop").click();
});

// By the second click of a double click, Send has turned into Stop, or Stop into Send.
// Or a menu or a dialog has closed, and laid bare a link.
let clickedLayer;

function ignoreSecondClick(event) {
  const { detail, target } = event;
  if (detail === 1) clickedLayer = target.closest(".menu, dialog");
  const fellThrough = clickedLayer && !clickedLayer.contains(target);
  if (detail !== 2 || !(fellThrough || target.closest("button:not(.branches *, [popovertarget])"))) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", ignoreSecondClick, { capture: true });

// This alert stays until the server answers again, or another takes its place.
async function showOffline() {
  showAlert(composer.dataset.offline);
  const words = document.getElementById("alert").firstChild;
  while (words.isConnected) {
    await new Promise((resume) => setTimeout(resume, 1000));
    const probe = { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(10_000) };
    if ((await fetch(composer.dataset.probe, probe).catch(() => null))?.ok) words.remove();
  }
}

// The dialog takes the place of the last one that was fetched. If it cannot be had, the page says why.
let fetchedDialog;
async function fetchDialog(address) {
  const response = await fetch(address).catch(() => null);
  if (response?.redirected) return void location.reload();
  if (response?.status === 404) return void showAlert(composer.dataset.gone);
  if (!response?.ok) return void showOffline();
  const html = await response.text();
  fetchedDialog?.remove();
  composer.insertAdjacentHTML("afterend", html);
  return (fetchedDialog = composer.nextElementSibling);
}

// A stream may redraw a button while its request is out. HTMX looks for the answer's places in the
// button's own tree, and reports errors through it, so that tree rejoins the page for the moment.
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr, requestConfig } }) => {
  if (requestConfig.verb !== "post") return;
  const holder = Object.assign(document.createElement("div"), { hidden: true });
  xhr.addEventListener("readystatechange", () => {
    if (xhr.readyState !== xhr.DONE || target.isConnected) return;
    document.body.appendChild(holder).append(target.getRootNode());
  });
  xhr.addEventListener("loadend", () => holder.remove());
});

// Whatever the page fetches by itself fails in silence.
const wasAskedFor = ({ requestConfig, elt }) => requestConfig.verb === "post" || elt.matches("#sidebar button");

document.addEventListener("htmx:sendError", ({ detail }) => wasAskedFor(detail) && showOffline());

document.addEventListener("htmx:responseError", ({ detail }) => {
  const { status } = detail.xhr;
  const { expired, gone, error } = composer.dataset;
  if (!wasAskedFor(detail)) detail.elt.remove();
  else showAlert({ 403: expired, 404: gone }[status] ?? `${error} ${status}.`);
});

document.addEventListener("htmx:beforeSwap", (event) => {
  // Only a sign-in that has expired is redirected. The reload opens the form as a whole page.
  const { xhr, pathInfo } = event.detail;
  if (xhr && new URL(xhr.responseURL).pathname !== pathInfo.requestPath) {
    event.preventDefault();
    location.reload();
  }
});

// A starter is sent at once, unless there is a draft, which it then joins.
document.querySelector(".starters")?.addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const draft = box.value.trim();
  box.value = draft ? `${box.value}\n${target.textContent}` : target.textContent;
  draftChanged();
  if (draft) box.focus();
  else composer.requestSubmit();
});

// Safari lays its keyboard over the page and scrolls the header away, where others shorten the page.
visualViewport.addEventListener("resize", () => {
  if (!touch.matches || visualViewport.scale !== 1 || !document.body.matches(".agentsite")) return;
  document.body.style.setProperty("--keyboard", `${document.documentElement.clientHeight - visualViewport.height}px`);
  scrollTo(0, 0);
});

// A prompt that was saved before the first message survives a reload, as the draft does.
const firstPrompt = () => document.getElementById("first-prompt");

if (firstPrompt()) {
  const key = `prompt:${composer.elements.agent?.value ?? ""}`;
  const kept = tabStorage.getItem(key);
  firstPrompt().disabled = kept === null;
  if (kept !== null) {
    firstPrompt().value = kept;
    document.getElementById("own-prompt")?.removeAttribute("hidden");
  }
  composer.addEventListener("htmx:oobAfterSwap", ({ target }) => {
    if (target.id !== "agent-note") return;
    if (firstPrompt().disabled) tabStorage.removeItem(key);
    else tabStorage.setItem(key, firstPrompt().value);
  });
  composer.addEventListener("chat:sent", () => tabStorage.removeItem(key));
}
