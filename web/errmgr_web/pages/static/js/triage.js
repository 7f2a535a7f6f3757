import { on, onKey } from "./dom.js";

// A date with a time and no zone is read as local, so the mute ends when the reader's own day begins.
on("formdata", "#mute form", (form, { formData }) => {
  const start = new Date(`${form.elements.day.value}T00:00`);
  if (!isNaN(start)) formData.set("until", start.toISOString());
});

function moveBy(step) {
  const links = [...document.querySelectorAll("#causes .cause-link")];
  const at = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[Math.max(0, at + step)]?.focus();
  return links.length > 0;
}

onKey("j", () => moveBy(1));
onKey("k", () => moveBy(-1));
