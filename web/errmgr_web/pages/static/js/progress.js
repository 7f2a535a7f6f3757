// Shows how far large actions have come: to the person who waits for one, and to anyone who opens a page meanwhile.
import { parse, request } from "./dom.js";

const EVERY_MS = 400;
const shown = document.getElementById("progress");

async function follow() {
  const waiting = document.querySelector("form[aria-busy]");
  if (!document.hidden && (waiting || shown.childElementCount)) {
    const text = await request("/actions/running").then((reply) => reply.text(), () => "");
    shown.replaceChildren(...parse(text).body.children);
    // An open dialog would cover it.
    if (shown.childElementCount) waiting?.closest("dialog")?.close();
  }
  setTimeout(follow, EVERY_MS);
}

if (shown) follow();
