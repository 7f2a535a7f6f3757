// Keeps the report's form, the page's address and the sample rows in step.
import { announce, parse, request } from "./dom.js";

const form = document.getElementById("report");
const sample = document.getElementById("sample");
const HOUR = 3_600_000;
let looking;

const picker = (name) => document.getElementById(name);
const hidden = (name) => form.querySelector(`input[name=${name}]`);

function setPeriod() {
  const period = picker("period").value;
  for (const part of form.querySelectorAll("[data-custom]")) part.hidden = period !== "custom";
  for (const name of ["from", "to"]) {
    const moment = new Date(period === "custom" ? picker(name).value : NaN);
    hidden(name).value = isNaN(moment) ? "" : moment.toISOString();
  }
  if (Number(period)) hidden("from").value = new Date(Date.now() - period * HOUR).toISOString();
}

async function look() {
  setPeriod();
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  looking?.abort();
  looking = new AbortController();
  sample.ariaBusy = "true";
  try {
    const reply = await request(`/reports/sample?${query}`, { signal: looking.signal });
    sample.replaceChildren(...parse(await reply.text()).body.children);
    announce(sample);
  } catch (error) {
    if (error.name === "AbortError") return;
    const refusal = Object.assign(document.createElement("p"), { className: "card-body text-bad", role: "alert" });
    refusal.textContent = error.message;
    sample.replaceChildren(refusal);
  }
  sample.ariaBusy = null;
}

if (form) {
  for (const name of ["from", "to"]) {
    const moment = new Date(hidden(name).value);
    if (!isNaN(moment)) picker(name).value = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  form.elements.flow.addEventListener("input", ({ target }) => {
    const steps = JSON.parse(target.selectedOptions[0].dataset.steps).map((name) => new Option(name, name));
    form.elements.step.replaceChildren(form.elements.step.options[0], ...steps);
  });
  form.addEventListener("input", look);
  form.addEventListener("submit", setPeriod);
  look();
}
