// The template editors. The server works out every key, so what shows here is what an event would get.
import { on, request } from "./dom.js";

const PAUSE_MS = 120;
const form = document.getElementById("settings");
const sample = form.elements.sample;
const editors = [...form.querySelectorAll("[data-editor]")];
let timer, underWay;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function showKeys(editor, { keys, explanation, problem }) {
  editor.querySelector("textarea").ariaInvalid = String(Boolean(problem));
  const pills = keys.map((key) => (key === null ? element("span", "badge warn", "No key") : element("bdi", "key key-pill", key)));
  const name = element("span", "muted", keys.length > 1 ? "Keys of the first children" : "Key");
  const parts = problem
    ? [element("p", "text-bad", problem[0].toUpperCase() + problem.slice(1))]
    : keys.length
      ? [element("div", "row wrap", name, ...pills), element("p", "hint", explanation)]
      : [element("p", "muted", explanation || "Paste a sample record to see its key.")];
  // A screen reader hears each change, so an answer that is the same must not count as one.
  const trial = editor.querySelector("[data-trial]");
  if (trial.textContent !== parts.map((part) => part.textContent).join("")) trial.replaceChildren(...parts);
}

function showFields(editor, { fields }) {
  const menu = editor.querySelector("[data-fields]");
  if (menu.contains(document.activeElement)) return;
  const buttons = fields.map(({ name, insert, value }) => {
    const button = element("button", "", element("span", "mono", name), element("span", "hint truncate", value));
    button.type = "button";
    button.dataset.insert = insert;
    return button;
  });
  menu.replaceChildren(...(buttons.length ? buttons : [element("p", "hint", "The sample has no fields to offer here.")]));
}

function showMatrixRow(step, row) {
  for (const key of step?.querySelectorAll("code[data-row]") ?? []) key.hidden = Number(key.dataset.row) !== row;
  for (const line of step?.querySelectorAll("tr[data-row]") ?? []) line.ariaCurrent = String(Number(line.dataset.row) === row);
}

async function tryTemplates() {
  underWay?.abort();
  underWay = new AbortController();
  const problem = form.querySelector("[data-sample-problem]");
  try {
    const body = new URLSearchParams(new FormData(form));
    const answer = await (await request("/flow/settings/try", { method: "POST", body, signal: underWay.signal })).json();
    problem.textContent = answer.problem ?? "";
    sample.ariaInvalid = String(Boolean(answer.problem));
    document.getElementById("arrays").replaceChildren(...answer.arrays.map((name) => new Option(name)));
    answer.editors.forEach((trial, at) => {
      showKeys(editors[at], trial);
      showFields(editors[at], trial);
      showMatrixRow(editors[at].closest("[data-step]"), trial.row);
    });
  } catch (error) {
    if (error.name === "AbortError") return;
    // A key that is out of date must not pass for the key of what has been typed since.
    for (const editor of editors) showKeys(editor, { keys: [], explanation: `No preview: ${error.message}` });
  }
}

on("input", "#settings", (_, { target }) => {
  if (target.closest("#review")) return;
  const recent = form.querySelector("[data-recent]");
  if (target === recent) sample.value = recent.value;
  else if (target === sample && recent) recent.value = "";
  else if (target !== sample) {
    form.dataset.unsaved = "";
    // The review was of other settings.
    document.getElementById("review")?.remove();
  }
  clearTimeout(timer);
  timer = setTimeout(tryTemplates, PAUSE_MS);
});

on("click", "[data-insert]", (button) => {
  const area = button.closest("[data-editor]").querySelector("textarea");
  button.closest(".menu").open = false;
  area.focus();
  area.setRangeText(button.dataset.insert, area.selectionStart, area.selectionEnd, "end");
  area.dispatchEvent(new Event("input", { bubbles: true }));
});

on("keydown", "#new-step", (field, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.requestSubmit(field.nextElementSibling);
});

if (sample) {
  for (const menu of form.querySelectorAll("[data-helpers]")) menu.append(document.getElementById("helpers").content.cloneNode(true));
  for (const area of form.querySelectorAll(".template")) area.selectionStart = area.value.length;
  tryTemplates();
}
