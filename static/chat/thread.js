// The thread: loading more of it, editing a question, copying and downloading. It runs after chat.js.
"use strict";

{
  const messages = document.getElementById("messages");
  const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

  // Each action says what the page has, so that the answer holds only what differs.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb !== "post" || !messages.firstElementChild) return;
    const ends = [messages.firstElementChild, messages.lastElementChild].map(({ id }) => id.slice(1));
    detail.headers["Chat-Held"] = [...ends, document.getElementById("newer").dataset.newest].join(" ");
  });

  document.addEventListener("htmx:beforeRequest", ({ target, detail }) => {
    if (target.matches(".paging")) target.addEventListener("htmx:beforeSwap", keepPlace, { once: true });
    if (detail.requestConfig.verb === "post" && target.closest("#messages, #elsewhere, #composer")) {
      target.addEventListener("htmx:beforeSwap", acted, { once: true });
    }
  });

  function keepPlace(event) {
    // An action has redrawn the thread since this was asked for.
    if (!event.target.isConnected) return event.preventDefault();
    if (event.target.closest("#newer")) following = false;
    const anchor = messages.firstElementChild;
    const { top } = anchor.getBoundingClientRect();
    queueMicrotask(() => following || (scroller.scrollTop += anchor.getBoundingClientRect().top - top));
  }

  function acted({ target, detail }) {
    if (detail.xhr.status !== 200) return;
    history.replaceState(null, "", location.pathname); // a reload now shows the current branch
    if (target.closest(".branches, #elsewhere")) following = false;
    else if (target.closest(".editor, footer")) following = true;
    // Not after a tap, where focusing the box would bring up the screen's keyboard.
    if (target.matches(":focus-visible, :has(:focus-visible)")) queueMicrotask(() => refocus(target));
  }

  // A button that is redrawn takes the keyboard's place with it.
  function refocus(old) {
    if (document.activeElement !== document.body && !document.activeElement.disabled) return;
    const arrow = document.getElementById(old.id)?.closest(".branches")?.querySelector(":enabled");
    (arrow ?? box).focus({ preventScroll: true });
  }

  messages.addEventListener("click", async ({ target }) => {
    if (!target.matches(".rate button")) return;
    (await import(document.getElementById("rating").dataset.script)).open(target);
  });

  const found = messages.querySelector(".found");
  if (found) {
    following = false;
    found.scrollIntoView();
  }

  // An edit is kept until the server has stored it or the writer cancels it.
  function edit(button) {
    const article = button.closest("article");
    const form = fromTemplate("editor");
    const field = form.elements.message;
    const key = `edit:${button.dataset.url}`;
    const fit = () => {
      field.style.height = "auto";
      field.style.height = `${field.scrollHeight}px`;
    };
    field.value = tabStorage.getItem(key) ?? article.querySelector(".bubble").textContent;
    field.required = !article.querySelector(".files");
    field.addEventListener("input", () => {
      fit();
      tabStorage.setItem(key, field.value);
    });
    form.addEventListener("keydown", editorKey);
    form.addEventListener("reset", () => {
      tabStorage.removeItem(key);
      form.remove();
      button.focus();
    });
    form.addEventListener("htmx:beforeSwap", ({ detail: { xhr } }) => {
      if (xhr.status !== 200 || !xhr.responseURL.endsWith(button.dataset.url)) return;
      tabStorage.removeItem(key);
      box.focus();
    });
    form.setAttribute("hx-post", button.dataset.url);
    article.append(form);
    htmx.process(form);
    fit();
    field.focus();
  }

  function editorKey(event) {
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") {
      event.stopPropagation(); // elsewhere it stops the answer
      event.currentTarget.reset();
    } else if (isSendKey(event) && event.target.matches("textarea")) {
      event.preventDefault();
      event.currentTarget.requestSubmit();
    }
  }

  // navigator.clipboard exists only in a secure context, and this works in any.
  function writeToClipboard(text) {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const isDone = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return isDone;
  }

  async function copy(button) {
    const code = button.closest("pre")?.textContent.replace(/\n$/, "");
    const text = code ?? button.dataset.markdown ?? button.closest("article").querySelector(".bubble").textContent;
    const status = document.getElementById("copied");
    const isDone = writeToClipboard(text) || (await navigator.clipboard?.writeText(text).then(() => true, () => false));
    if (!isDone) return showAlert(status.dataset.failed);
    button.classList.add("copied");
    status.textContent = status.dataset.done;
    setTimeout(() => {
      button.classList.remove("copied");
      status.textContent = "";
    }, 1500);
  }

  // Each entry is an extension, and the other names that a fence may give its language.
  const EXTENSIONS = `py python python3 py3,js javascript node,ts typescript,sh bash shell zsh,ps1 powershell pwsh,bat batch cmd
    md markdown,yaml yml,rs rust,go golang,rb ruby,kt kotlin,cs csharp c#,cpp c++ cxx,cu cuda,m matlab objc objective-c,pl perl
    jl julia,hs haskell,ex elixir,erl erlang,clj clojure,tex latex,tf terraform,proto protobuf,mmd mermaid,diff patch,json jsonc
    sql mysql postgresql postgres sqlite,html django jinja,conf nginx,jsonl ndjson,f90 fortran,v verilog,sol solidity
    c,h,hpp,java,php,swift,scala,dart,lua,r,zig,css,scss,less,jsx,tsx,vue,svelte,xml,svg,csv,tsv,toml,ini,graphql,rst,vb,asm,ics`
    .split(/,|\n */).map((line) => line.split(" "));

  function fileName(language) {
    if (/^(dockerfile|makefile)$/.test(language)) return language[0].toUpperCase() + language.slice(1);
    return `code.${EXTENSIONS.find((names) => names.includes(language))?.[0] ?? "txt"}`;
  }

  function download(block) {
    // With a type of text, a browser would add ".txt" to "Makefile".
    const href = URL.createObjectURL(new Blob([block.textContent], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: fileName(block.dataset.language.toLowerCase()) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  messages.addEventListener("click", ({ target }) => {
    if (target.matches(".act.edit")) edit(target);
    else if (target.matches(".act.copy")) copy(target);
    else if (target.matches(".act.download")) download(target.closest("pre"));
  });

  // Adds to rendered Markdown what a keyboard, a screen reader and the clipboard need.
  function equip(root) {
    const selector = ".markdown :is(pre, table, math[display=block], input)";
    for (const part of [...(root.matches(selector) ? [root] : []), ...root.querySelectorAll(selector)]) {
      if (part.matches("input")) {
        part.ariaLabel = messages.dataset.task;
      } else if (!part.matches("pre")) {
        part.tabIndex = 0; // it may scroll sideways
      } else if (!part.querySelector(":scope > .copy")) {
        part.dataset.language = part.querySelector("code")?.className.match(/language-(\S+)/)?.[1] ?? "";
        part.prepend(fromTemplate("download-code"), fromTemplate("copy-code"));
      }
    }
  }

  // A picture that the answer's own text shows is not shown under the tool's card as well.
  function hideRepeats() {
    const key = (image) => `${image.closest("article").dataset.turn} ${image.src}`;
    const inText = new Set([...messages.querySelectorAll(".markdown img")].map(key));
    for (const image of messages.querySelectorAll(".returned img")) {
      image.parentElement.classList.toggle("repeated", inText.has(key(image)));
    }
  }

  const hasPicture = (node) => node.querySelector?.("img");

  equip(messages);
  hideRepeats();
  new MutationObserver((changes) => {
    for (const { addedNodes } of changes) {
      for (const node of addedNodes) if (node instanceof Element) equip(node);
    }
    if (changes.some((change) => [...change.addedNodes, ...change.removedNodes].some(hasPicture))) hideRepeats();
  }).observe(messages, { childList: true, subtree: true });
}
