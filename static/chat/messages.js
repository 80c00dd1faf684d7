// What messages need in the chat and on a shared page alike: copying, downloading and the keyboard.
"use strict";

{
  const messages = document.getElementById("messages");
  const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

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
    if (target.matches(".act.copy")) copy(target);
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
