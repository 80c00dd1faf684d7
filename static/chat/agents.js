// Asks before an agent's unsaved changes are left behind.
(() => {
  const form = document.getElementById("agent-form");
  let isUnsaved = "unsaved" in form.dataset;
  const neverSaved = ["question", "judge_model", "repeat"];
  form.addEventListener("input", ({ target }) => { isUnsaved ||= !neverSaved.includes(target.name); });
  document.addEventListener("submit", (event) => {
    const { question } = form.elements;
    if (!event.submitter?.formTarget) isUnsaved = false;
    else if (event.submitter.id === "try" && !question.value.trim()) { // Try would open a tab only to say so
      event.preventDefault();
      question.focus();
    }
  });
  addEventListener("beforeunload", (event) => { if (isUnsaved) event.preventDefault(); });
})();
