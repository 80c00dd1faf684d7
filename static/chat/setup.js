// A provider's page: what Test shows while it waits, and a model list with no name twice.
const findings = document.getElementById("findings");
const test = document.getElementById("test");

test?.addEventListener("htmx:beforeRequest", () => { findings.textContent = findings.dataset.asking; });
test?.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.successful) findings.textContent = findings.dataset.failed;
});

document.querySelector(".model-boxes")?.addEventListener("htmx:load", ({ target }) => {
  const box = target.querySelector("[name=ticked]");
  const first = box && [...box.form.querySelectorAll("[name=ticked]")].find((each) => each.value === box.value);
  if (first !== box) target.remove();
});

// The second click of a double click would be told that the name is taken, or the provider gone.
let isLeaving = false;
addEventListener("pageshow", () => { isLeaving = false; });
addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (isLeaving) event.preventDefault();
  isLeaving = true;
  setTimeout(() => { isLeaving = false; }, 2000);
});
