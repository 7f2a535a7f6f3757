import { on, request } from "./dom.js";
import { toast } from "./overlays.js";

async function write(text, button) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers offer the clipboard only on https and localhost, and errmgr often runs on plain http in a private network.
  const area = Object.assign(document.createElement("textarea"), { value: text, className: "sr-only" });
  button.after(area);
  area.select();
  const copied = document.execCommand("copy");
  area.remove();
  button.focus();
  if (!copied) throw new Error("The browser did not allow it.");
}

on("click", ".copy", async (button) => {
  const { copy, copyOf, copyUrl } = button.dataset;
  try {
    const text = copyUrl ? await (await request(copyUrl)).text() : (copy ?? document.getElementById(copyOf).textContent);
    await write(text, button);
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
  } catch (error) {
    toast(`Not copied. ${error.message}`, "error");
  }
});
