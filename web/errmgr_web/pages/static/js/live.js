// Keeps each element with `data-live` and an id fresh, by loading the page again in the background.
// The value may be the seconds between loads. "along" means: only when something else asks for a load.
import { announce, isField, parse, request } from "./dom.js";

const SECONDS = 5;
const FOCUSABLE = "a[href], button, summary, input, [tabindex]";
const regions = () => [...document.querySelectorAll("[data-live][id]")];
// The CSRF token is signed anew each second, which is no reason to redraw.
const content = (region) => region.innerHTML.replace(/name="csrf_token" value="[^"]*"/g, "");
const asServed = new Map(regions().map((region) => [region.id, content(region)]));
let turns = 0;
let address = () => location.href;

/** Loads another address in place of the page's own. */
export function refreshFrom(give) {
  address = give;
}

function inUse(region) {
  const selection = getSelection();
  const fields = [...region.querySelectorAll("textarea, input:not([type=hidden], [type=checkbox], [type=radio])")];
  return (
    region.querySelector("dialog[open], .menu[open], form[aria-busy], [data-hold]") ||
    (region.contains(document.activeElement) && isField(document.activeElement)) ||
    fields.some((field) => field.value !== field.defaultValue) ||
    [...region.querySelectorAll("input")].some((box) => box.checked !== box.defaultChecked) ||
    (!selection.isCollapsed && selection.containsNode(region, true))
  );
}

function redraw(region, fresh) {
  const focused = [...region.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const unfolded = [...region.querySelectorAll("details")].map((details) => details.open);
  asServed.set(region.id, content(fresh));
  region.replaceChildren(...fresh.childNodes);
  region.dataset.live = fresh.dataset.live ?? "along";
  region.querySelectorAll("details").forEach((details, at) => (details.open = unfolded[at] ?? details.open));
  region.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  announce(region);
}

export async function refresh() {
  const stale = document.getElementById("stale");
  const turn = ++turns;
  try {
    const page = parse(await (await request(address())).text());
    // A slow answer must not cover a later one.
    if (turn !== turns) return;
    for (const region of regions()) {
      const fresh = page.getElementById(region.id);
      if (fresh && region.isConnected && content(fresh) !== asServed.get(region.id) && !inUse(region)) redraw(region, fresh);
    }
    stale.hidden = true;
  } catch (error) {
    // A page that has stopped must not pass for a quiet one.
    stale.querySelector("[data-reason]").textContent = error.message;
    stale.hidden = false;
  }
}

const waits = () => regions().filter((r) => r.dataset.live !== "along").map((r) => Number(r.dataset.live) || SECONDS);

async function keepFresh(took = 0) {
  // A page that is slow to load is loaded less often, so that open tabs cannot keep the server busy.
  const wait = Math.max(1000 * Math.min(SECONDS, ...waits()), Math.min(10 * took, 60_000));
  await new Promise((done) => setTimeout(done, wait));
  const started = performance.now();
  if (!document.hidden && waits().length) await refresh();
  keepFresh(performance.now() - started);
}

keepFresh();
document.addEventListener("visibilitychange", () => !document.hidden && waits().length && refresh());
