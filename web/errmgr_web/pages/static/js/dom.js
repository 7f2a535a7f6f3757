/** Listens on the document, so that it also hears elements that a refresh brings in. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

/** A shortcut, which is off while someone types or a dialog is open. */
export function onKey(key, handle) {
  document.addEventListener("keydown", (event) => {
    if (event.key !== key || event.defaultPrevented || event.metaKey) return;
    if ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph")) return;
    if (isField(event.target) || document.querySelector("dialog[open], .menu[open]")) return;
    if (handle(event) !== false) event.preventDefault();
  });
}

export const isField = (element) => element.matches?.("textarea, select, input:not([type=checkbox], [type=radio])");

/** Tells the other modules that `element` is new to the page. */
export const announce = (element) => element.dispatchEvent(new CustomEvent("errmgr:shown", { bubbles: true }));

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** `fetch` with the CSRF token. A refusal is thrown, with the server's message. */
export async function request(address, options = {}) {
  const token = document.querySelector("meta[name=csrf-token]").content;
  const headers = { "X-Requested-With": "fetch", "X-CSRFToken": token, ...options.headers };
  const reply = await fetch(address, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (reply.ok) return reply;
  const refusal = await reply.json().catch(() => ({ message: `The server answered ${reply.status}.` }));
  throw new Error(refusal.message);
}
