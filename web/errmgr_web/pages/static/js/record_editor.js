// The server checks the text, because JSON.parse would round large numbers.
import { request } from "./dom.js";

const editor = document.getElementById("record");
const difference = document.getElementById("difference");
let timer, checking;

async function check() {
  checking?.abort();
  checking = new AbortController();
  const body = new URLSearchParams({ record: editor.value });
  try {
    const reply = await request(editor.dataset.check, { method: "POST", body, signal: checking.signal });
    difference.innerHTML = await reply.text();
  } catch (error) {
    if (error.name !== "AbortError") difference.textContent = error.message;
  }
}

editor.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(check, 200);
});

const line = Number(editor.dataset.line);
const start = editor.value.split("\n", line).reduce((length, text) => length + text.length + 1, 0);
editor.setSelectionRange(start, start);
editor.focus({ preventScroll: true });
editor.scrollTop = (line - 2) * parseFloat(getComputedStyle(editor).lineHeight);
