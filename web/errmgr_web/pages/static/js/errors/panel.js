// Opens an error beside the list without loading the list again, so its rows and their selection stay put.
import { announce, on, parse, request } from "../dom.js";
import { refresh } from "../live.js";
import { toast } from "../overlays.js";
import { moveCursor, rowOf, rows } from "./rows.js";

const holder = document.getElementById("panel");
let loading = new AbortController();
let tab = "tab-fields";

export const openId = () => location.pathname.match(/^\/errors\/(\d+)$/)?.[1];
export const shownTab = () => tab;

export function showTab(id) {
  const tabs = [...holder.querySelectorAll("[role=tab]")];
  if (!tabs.some((button) => button.id === id)) return;
  tab = id;
  for (const button of tabs) {
    button.ariaSelected = String(button.id === id);
    button.tabIndex = button.id === id ? 0 : -1;
    document.getElementById(button.getAttribute("aria-controls")).hidden = button.id !== id;
  }
  holder.querySelector("[role=tabpanel]:not([hidden]) .json-mark")?.scrollIntoView({ block: "nearest" });
}

export function markOpenRow() {
  for (const row of rows()) row.ariaCurrent = row.dataset.id === openId() ? "true" : null;
}

/** Makes the panel show what the address names. */
export async function drawPanel() {
  loading.abort();
  loading = new AbortController();
  markOpenRow();
  if (!openId()) return holder.replaceChildren();
  // Until the new error is in, a click here would act on the old one.
  holder.inert = true;
  try {
    const reply = await request(`${location.pathname}/panel${location.search}`, { signal: loading.signal });
    holder.replaceChildren(...parse(await reply.text()).body.childNodes);
  } catch (error) {
    if (error.name === "AbortError") return;
    holder.replaceChildren();
    toast(error.message, "error");
  }
  holder.inert = false;
  showTab(tab);
  announce(holder);
}

export async function openRow(row, { focusPanel = false } = {}) {
  history[openId() ? "replaceState" : "pushState"](null, "", row.querySelector("a").href);
  moveCursor(row);
  await drawPanel();
  // On a narrow screen the list is hidden now, and the focus with it.
  if (focusPanel || !row.checkVisibility()) holder.firstElementChild?.focus();
}

export function closePanel() {
  const row = rowOf(openId());
  history.pushState(null, "", `/errors${location.search}`);
  drawPanel();
  moveCursor(row);
}

on("click", "[role=tab]", (button) => showTab(button.id));
on("keydown", "[role=tab]", (button, event) => {
  const tabs = [...button.parentElement.children];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const next = tabs.at((tabs.indexOf(button) + step) % tabs.length);
  showTab(next.id);
  next.focus();
});
on("click", "[data-close-panel]", (_, event) => {
  event.preventDefault();
  closePanel();
});

// A retry usually ends within seconds, and the person who pressed the button is waiting to see how.
setInterval(async () => {
  const shown = holder.querySelector("[data-retrying]");
  if (!shown || document.hidden) return;
  const reply = await request(`${location.pathname}/panel${location.search}`).catch(() => null);
  const fresh = reply && parse(await reply.text()).querySelector(".panel");
  if (!fresh || "retrying" in fresh.dataset || !shown.isConnected || shown.dataset.id !== openId()) return;
  // What was just said about the retry is out of date now.
  document.querySelectorAll(".toast:not(:has(form))").forEach((old) => old.remove());
  if (fresh.dataset.newer) {
    history.replaceState(null, "", `/errors/${fresh.dataset.newer}${location.search}`);
    toast("The record failed again. This is its new error.", "error");
  }
  drawPanel();
  refresh();
}, 1000);
