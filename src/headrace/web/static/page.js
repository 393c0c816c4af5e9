// What every page loads.

import "./actions.js";
import "./graph.js";
import "./live.js";
import "./times.js";

document.querySelector("[data-switch-theme]").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  // A cookie, so that the next page arrives in this theme and does not flash.
  document.cookie = `headrace_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("main input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
});
