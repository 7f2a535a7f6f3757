// The list's rows, and the one that the keyboard is on.
export const list = () => document.getElementById("list");
export const rows = () => [...list().querySelectorAll("tr[data-id]")];
export const rowOf = (id) => rows().find((row) => row.dataset.id === id);
export const cursor = () => list().querySelector("tr.cursor");

export function moveCursor(row, { focus = true } = {}) {
  cursor()?.classList.remove("cursor");
  if (!row) return;
  row.classList.add("cursor");
  if (focus) row.querySelector("a").focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}
