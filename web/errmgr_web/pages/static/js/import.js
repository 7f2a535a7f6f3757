// Previews the chosen file whenever an option changes, and imports it.
import { announce, parse, request } from "./dom.js";
import { toast } from "./overlays.js";

const [form, preview, result, go, progress] = ["import", "preview", "result", "go", "progress"].map((id) => document.getElementById(id));
const { file, flow } = form.elements;
const dropzone = file.parentElement;
const buttonText = go.querySelector("button span");
const TYPING_PAUSE = 400;
let looking, timer;
// Whether the preview on the page is of the options as they stand.
let current = false;

async function show(place, address, signal) {
  const reply = await request(address, { method: "POST", body: new FormData(form), signal });
  place.replaceChildren(...parse(await reply.text()).body.children);
  announce(place);
}

async function look() {
  clearTimeout(timer);
  looking = new AbortController();
  preview.ariaBusy = "true";
  try {
    await show(preview, "/import/preview", looking.signal);
  } catch (error) {
    if (error.name === "AbortError") return;
    preview.replaceChildren();
    toast(error.message, "error");
  }
  preview.ariaBusy = null;
  current = true;
  const ready = preview.querySelector("[data-ready]")?.dataset.ready;
  go.hidden = !ready;
  buttonText.textContent = ready;
  progress.textContent = ready ? "The preview is ready." : preview.textContent;
  const wanted = preview.querySelector("#problem")?.dataset.field;
  for (const field of form.elements) field.ariaInvalid = field.name === wanted ? "true" : null;
  form.elements[wanted]?.closest("details")?.setAttribute("open", "");
}

function choose() {
  if (file.files[0]?.size > form.dataset.limit * 1024 * 1024) {
    toast(`${file.files[0].name} is larger than ${form.dataset.limit} MB. Use errmgr import, which has no limit.`, "error");
    file.value = "";
  }
  const [chosen] = file.files;
  document.getElementById("file-name").textContent = chosen?.name ?? "Choose a file, or drop one here";
  document.getElementById("options").hidden = !chosen;
  dropzone.classList.toggle("filled", Boolean(chosen));
  go.hidden = true;
  const waiting = Object.assign(document.createElement("p"), { className: "muted", textContent: "Reading the file…" });
  preview.replaceChildren(...(chosen ? [waiting] : []));
  if (chosen) look();
}

form.addEventListener("input", ({ target }) => {
  current = false;
  looking?.abort();
  clearTimeout(timer);
  if (target === file) return choose();
  if (target === flow) {
    const known = [...flow.list.options].find((option) => option.value === flow.value);
    document.getElementById("steps").replaceChildren(...JSON.parse(known?.dataset.steps ?? "[]").map((name) => new Option(name, name)));
  }
  timer = setTimeout(look, TYPING_PAUSE);
});

// Enter in a field asks for the preview. Only the button imports.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("input:not([type=file])")) return;
  event.preventDefault();
  looking?.abort();
  look();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (!current) {
    looking?.abort();
    await look();
  }
  const label = buttonText.textContent;
  try {
    if (go.hidden) return;
    buttonText.textContent = progress.textContent = "Importing…";
    await show(result, "/import");
    [form.hidden, result.hidden] = [true, false];
    result.focus();
  } catch (error) {
    toast(`${error.message} It is safe to import the file again.`, "error");
  } finally {
    buttonText.textContent = label;
    form.ariaBusy = null;
  }
});

for (const type of ["dragenter", "dragleave", "drop"]) {
  file.addEventListener(type, () => dropzone.classList.toggle("over", type === "dragenter"));
}
if (file.files.length) choose();
