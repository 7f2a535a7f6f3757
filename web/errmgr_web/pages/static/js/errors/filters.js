// The menus with counts, and the time fields of the filter form.
import { on, parse, request } from "../dom.js";
import { placeMenu } from "../overlays.js";

async function count({ target: menu }) {
  if (!menu.dataset.facet || !menu.open) return;
  const body = menu.querySelector(".menu-body");
  try {
    body.replaceChildren(...parse(await (await request(menu.dataset.facet)).text()).body.childNodes);
  } catch (error) {
    body.replaceChildren(Object.assign(document.createElement("p"), { className: "menu-note", textContent: error.message }));
  }
  placeMenu(menu);
}
document.addEventListener("toggle", count, true);

// The field shows the reader's own time, and the hidden one beside it sends UTC.
for (const field of document.querySelectorAll("[data-time-for]")) {
  if (!field.dataset.millis) continue;
  const moment = new Date(Number(field.dataset.millis));
  field.value = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
on("input", "[data-time-for]", (field) => {
  field.form.elements[field.dataset.timeFor].value = field.value && new Date(field.value).toISOString();
});
