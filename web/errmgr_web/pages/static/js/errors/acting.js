// Sends the forms in #action-forms with the errors that they are for, and finds the place again afterwards.
import { on } from "../dom.js";
import { openId, showTab, shownTab } from "./panel.js";
import { cursor, list, moveCursor, rowOf, rows } from "./rows.js";
import { selectedCount, selectionFields } from "./selection.js";

const PLACE = "errmgr:place";
let fields = {};

/** Acts on the error with this id, or with none on the selection. */
export function act(name, id) {
  const control = document.querySelector(`#action-forms #${name}`);
  if (!control || !(id || selectedCount())) return;
  fields = id ? { ids: id } : selectionFields();
  if (name === "resolve" && id === openId()) fields = { ...fields, ...onward(id) };
  if (control.matches("form")) return control.requestSubmit();
  const title = control.querySelector("h2");
  const count = id ? 1 : selectedCount();
  title.dataset.verb ??= title.textContent;
  title.textContent = `${title.dataset.verb} ${count.toLocaleString("en")} error${count === 1 ? "" : "s"}`;
  control.showModal();
}

// The error is about to leave this list, so the panel goes on to its neighbour.
function onward(id) {
  const row = ["resolved", "all"].includes(list().dataset.status) ? null : rowOf(id);
  const neighbour = row?.nextElementSibling ?? row?.previousElementSibling;
  return neighbour ? { next: neighbour.querySelector("a").getAttribute("href") } : {};
}

on("click", "[data-act]", (button) => act(button.dataset.act, button.closest(".panel")?.dataset.id));
on("formdata", "#action-forms form", (_, { formData }) => Object.entries(fields).forEach(([name, value]) => formData.set(name, value)));

on("submit", "form[method=post]", () => {
  const place = { search: location.search, row: rows().indexOf(cursor()), scroll: list().querySelector(".rows").scrollTop, tab: shownTab() };
  sessionStorage.setItem(PLACE, JSON.stringify(place));
});

export function returnToPlace() {
  const place = JSON.parse(sessionStorage.getItem(PLACE));
  sessionStorage.removeItem(PLACE);
  const returned = place?.search === location.search;
  if (returned) {
    list().querySelector(".rows").scrollTop = place.scroll;
    showTab(place.tab);
  }
  moveCursor(rowOf(openId()) ?? (returned && !openId() ? rows()[Math.min(place.row, rows().length - 1)] : null));
}
