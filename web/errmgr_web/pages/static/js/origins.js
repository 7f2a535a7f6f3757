// Keeps the origin view's forms in step with its checkboxes.
import { on } from "./dom.js";

const card = document.getElementById("origins");
const boxes = [...card.querySelectorAll("[data-errors]")];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function show() {
  const chosen = boxes.filter((box) => box.checked);
  const errors = chosen.reduce((sum, box) => sum + Number(box.dataset.errors), 0);
  const atLeast = card.hasAttribute("data-sampled") ? "At least " : "";
  for (const field of document.querySelectorAll("[name=origins]")) field.value = chosen.map((box) => box.value).join();
  card.querySelector("fieldset").disabled = !chosen.length;
  card.querySelector("[data-none]").hidden = chosen.length > 0;
  Object.assign(card.querySelector("[data-some]"), {
    hidden: !chosen.length,
    textContent: `${atLeast}${counted(errors, "error")} from ${counted(chosen.length, "origin")} selected`,
  });
  Object.assign(card.querySelector("[data-all]"), {
    checked: chosen.length === boxes.length,
    indeterminate: chosen.length > 0 && chosen.length < boxes.length,
  });
}

on("change", "#origins [type=checkbox]", (changed) => {
  if (changed.hasAttribute("data-all")) for (const box of boxes) box.checked = changed.checked;
  show();
});
