// What is selected. It lasts from page to page of one list.
import { on } from "../dom.js";
import { list, moveCursor, rows } from "./rows.js";

// Null, or the list as it stood when all its matches were selected. Then `marked` holds the exceptions.
let whole = null;
let marked = new Set();
let anchor = null;

// Ids and marks come from one sequence.
const isNewer = (id) => whole !== null && BigInt(id) > BigInt(whole.asOf);
const isSelected = (id) => (whole ? !marked.has(id) && !isNewer(id) : marked.has(id));

export const selectedCount = () => (whole ? Math.max(0, whole.total - marked.size) : marked.size);

/** The form fields that stand for the selection. */
export function selectionFields() {
  const ids = [...marked].join();
  return whole ? { filter: whole.filter, asOf: whole.asOf, except: ids } : { ids };
}

export function drawSelection() {
  const bar = list().querySelector("[data-selected]");
  if (!bar) return;
  if (!selectedCount()) [whole, marked] = [null, new Set()];
  const count = selectedCount();
  const boxes = rows().map((row) => {
    const { id } = row.dataset;
    return Object.assign(row.querySelector("input"), { checked: isSelected(id), disabled: isNewer(id) });
  });
  const ticked = boxes.filter((box) => box.checked).length;
  const all = ticked > 0 && boxes.every((box) => box.checked || box.disabled);
  Object.assign(document.getElementById("tick-page"), { checked: all, indeterminate: ticked > 0 && !all });
  bar.hidden = !count;
  list().querySelector("[data-unselected]").hidden = count > 0;
  bar.querySelector("[data-selected-count]").textContent = `${whole && !marked.size ? "All " : ""}${count.toLocaleString("en")} selected`;
  bar.querySelector("[data-select-all]").hidden = whole !== null || (all && ticked >= Number(list().dataset.total));
}

function select(some, selected) {
  for (const { id } of some.map((row) => row.dataset)) {
    if (!isNewer(id)) marked[selected === !whole ? "add" : "delete"](id);
  }
  drawSelection();
}

export function toggle(row, { range = false } = {}) {
  const all = rows();
  const to = all.indexOf(row);
  const from = range && all.includes(anchor) ? all.indexOf(anchor) : to;
  anchor = row;
  select(all.slice(Math.min(from, to), Math.max(from, to) + 1), !isSelected(row.dataset.id));
}

export function clearSelection() {
  [whole, marked] = [null, new Set()];
  drawSelection();
}

on("click", "tr[data-id] input", (box, event) => {
  toggle(box.closest("tr"), { range: event.shiftKey });
  moveCursor(box.closest("tr"), { focus: false });
});
on("click", "#tick-page", (box) => (whole && !box.checked ? clearSelection() : select(rows(), box.checked)));
on("click", "[data-select-all]", (button) => {
  const { filter, asOf, total } = list().dataset;
  [whole, marked] = [{ filter, asOf, total: Number(total) }, new Set()];
  drawSelection();
  button.closest("[data-selected]").querySelector("[data-select-none]").focus();
});
on("click", "[data-select-none]", () => {
  clearSelection();
  document.getElementById("tick-page").focus();
});
addEventListener("pageshow", drawSelection);
