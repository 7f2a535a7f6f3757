// One dialog serves both to add and to edit: the button that opens it says what it holds.
import { on } from "./dom.js";

on("click", "[data-fill]", (button) => {
  const form = document.querySelector(`#${button.dataset.open} form`);
  const values = JSON.parse(button.dataset.fill);
  form.querySelector("[data-refused]")?.remove();
  for (const field of form.querySelectorAll("input:not([type=hidden]), select")) {
    field.value = values[field.name] ?? field.options?.[0]?.value ?? "";
  }
});

document.querySelector("dialog:has([data-refused])")?.showModal();
