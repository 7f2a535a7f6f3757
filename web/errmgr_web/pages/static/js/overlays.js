// Dialogs, menus and toasts.
import { on } from "./dom.js";

const TOAST_SECONDS = 6;
const MARGIN = 8;

on("click", "[data-open]", (button) => {
  closeMenus();
  document.getElementById(button.dataset.open).showModal();
});
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("mousedown", "dialog", (dialog, { target, clientX: x, clientY: y }) => {
  const box = dialog.getBoundingClientRect();
  if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) dialog.close();
});

export function confirmed(question) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true }));
}

function closeMenus(inside) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(inside ?? null)) menu.open = false;
}

export function placeMenu(menu) {
  const body = menu.querySelector(".menu-body");
  const button = menu.querySelector("summary").getBoundingClientRect();
  const fitsBelow = button.bottom + body.offsetHeight + MARGIN < innerHeight;
  body.style.top = `${Math.max(MARGIN, fitsBelow ? button.bottom + 4 : button.top - body.offsetHeight - 4)}px`;
  body.style.left = `${Math.max(MARGIN, Math.min(button.left, innerWidth - body.offsetWidth - MARGIN))}px`;
}

const placeMenus = () => document.querySelectorAll(".menu[open]").forEach(placeMenu);
// The toggle event comes after a paint, so the click asks for a place before that.
on("click", ".menu > summary", () => requestAnimationFrame(placeMenus));
for (const type of ["toggle", "scroll", "resize"]) addEventListener(type, placeMenus, true);
for (const type of ["click", "focusin"]) document.addEventListener(type, (event) => closeMenus(event.target));
on("keydown", ".menu[open]", (menu, event) => {
  const items = [...menu.querySelectorAll("summary, a, button")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") {
    menu.open = false;
    items[0].focus();
  } else if (step) items.at((items.indexOf(event.target) + step) % items.length).focus();
  else return;
  event.preventDefault();
});

function fadeLater(element) {
  setTimeout(() => (element.matches(":hover, :focus-within") ? fadeLater(element) : element.remove()), TOAST_SECONDS * 1000);
}

export function toast(message, kind = "done") {
  const element = Object.assign(document.createElement("div"), { className: `toast ${kind}`, textContent: message });
  document.getElementById("toasts").append(element);
  fadeLater(element);
}

on("click", "[data-dismiss]", (button) => button.closest(".toast").remove());
// One that reports a failure or offers Undo stays until it is dismissed.
document.querySelectorAll("#toasts > .toast:not(.error, :has(form))").forEach(fadeLater);
