// Not a module: it must run before the first paint, or the other theme would flash.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-toggle]")) return;
    const other = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    // Choosing what the system has means following the system again.
    root.dataset.theme = other === system() ? "" : other;
    localStorage.setItem("theme", root.dataset.theme);
  });
}
