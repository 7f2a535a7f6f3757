// What every page does. live.js comes first, to see the page as it was served.
import "./live.js";
import "./times.js";
import "./copy.js";
import "./progress.js";
import { on, onKey, request } from "./dom.js";
import { confirmed, toast } from "./overlays.js";

const agreed = new WeakSet();

on("submit", "form[method=post]", async (form, event) => {
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy) return event.preventDefault();
  if (question && !agreed.delete(form)) {
    event.preventDefault();
    if (await confirmed(question)) {
      agreed.add(form);
      form.requestSubmit(event.submitter);
    }
  }
});
// On the window, to come after every script that may take the form over. A second click must not act twice.
addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (!defaultPrevented && form.getAttribute("method") === "post") form.ariaBusy = "true";
});
addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

on("change", "[data-submit]", (field) => field.form.requestSubmit());
on("keydown", "textarea", (area, event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && area.form?.requestSubmit());
on("keydown", "[data-search]", (field, event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  field.blur();
});
on("click", ".nav-toggle", (button) => (button.ariaExpanded = String(button.ariaExpanded !== "true")));

// On a phone a row of tabs scrolls sideways, and the current one must not be out of sight.
function showCurrentTabs(within) {
  for (const tab of within.querySelectorAll(":is(.tabs, .segmented) > [aria-current]")) {
    const [own, row] = [tab, tab.parentElement].map((element) => element.getBoundingClientRect());
    tab.parentElement.scrollLeft += own.left - row.left - (row.width - own.width) / 2;
  }
}
showCurrentTabs(document);
document.fonts.ready.then(() => showCurrentTabs(document));
document.addEventListener("errmgr:shown", ({ target }) => showCurrentTabs(target));

onKey("/", () => [...document.querySelectorAll("[data-search]")].at(-1)?.select());
onKey("?", () => document.getElementById("shortcuts")?.showModal());

on("click", "[data-first-token]", async (button) => {
  button.disabled = true;
  try {
    const { command } = await (await request("/admin/tokens/first", { method: "POST" })).json();
    document.getElementById("first-error").textContent = command;
    document.getElementById("first-error-hint").textContent = "This ingest token is shown only now. Keep it for your own code, or revoke it under Tokens.";
    button.nextElementSibling.focus();
    button.remove();
  } catch (error) {
    button.disabled = false;
    toast(error.message, "error");
  }
});

const shownOnce = document.querySelector("[data-shown-once]");
if (shownOnce) history.replaceState(null, "", shownOnce.dataset.shownOnce);
