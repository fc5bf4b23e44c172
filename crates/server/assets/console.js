// Keyboard shortcuts, and pages that keep themselves current. All else works without a script.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // A held key would go on to decide texts that nobody has read.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
});

async function keepCurrent() {
  for (let live; (live = document.querySelector("[data-refresh]")); ) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * live.dataset.refresh));
    const main = document.querySelector("main");
    const inUse = main.contains(document.activeElement) || !getSelection().isCollapsed;
    if (document.hidden || inUse) continue;
    const response = await fetch(location.href).catch(() => null);
    if (response?.status === 401) return location.reload();
    main.classList.toggle("stale", !response?.ok);
    if (response?.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      main.replaceWith(page.querySelector("main"));
    }
  }
}

keepCurrent();
