// The error list: clicks, keys, paging and news.
import { refresh, refreshFrom } from "../live.js";
import "./filters.js";
import { announce, on, onKey, parse, request } from "../dom.js";
import { toast } from "../overlays.js";
import { act, returnToPlace } from "./acting.js";
import { closePanel, drawPanel, markOpenRow, openId, openRow } from "./panel.js";
import { cursor, list, moveCursor, rows } from "./rows.js";
import { clearSelection, drawSelection, selectedCount, toggle } from "./selection.js";

const wantsNewTab = (event) => event.ctrlKey || event.metaKey || event.shiftKey;
let shownSearch = location.search;

/** Loads another page of the same list. The selection and the open error stay. */
async function showPage(search, { remember = true } = {}) {
  try {
    list().replaceWith(parse(await (await request(`/errors${search}`)).text()).getElementById("list"));
  } catch (error) {
    toast(error.message, "error");
    return false;
  }
  if (remember && search !== location.search) history.pushState(null, "", location.pathname + search);
  shownSearch = location.search;
  markOpenRow();
  drawSelection();
  announce(list());
  refresh();
  return true;
}

async function step(by) {
  const all = rows();
  let row = cursor() ? all[all.indexOf(cursor()) + by] : all[0];
  const onward = list().querySelector(`[data-page=${by > 0 ? "after" : "before"}]`);
  if (!row && onward && (await showPage(onward.search))) row = rows().at(by > 0 ? 0 : -1);
  if (row) (openId() ? openRow : moveCursor)(row);
}

on("click", "tr[data-id]", (row, event) => {
  const onLink = event.target.closest("a");
  if (event.target.closest(".tick-cell") || (onLink && wantsNewTab(event))) return;
  event.preventDefault();
  if (event.shiftKey && row.querySelector("input")) {
    getSelection().removeAllRanges();
    toggle(row, { range: true });
  } else if (onLink || getSelection().isCollapsed) {
    // Enter gives a click with no count. The next Tab should then be in the panel, not in the next row.
    openRow(row, { focusPanel: event.detail === 0 });
  }
});
on("click", "[data-step]", (button) => step(Number(button.dataset.step)));
on("click", "[data-page]", async (link, event) => {
  if (wantsNewTab(event)) return;
  event.preventDefault();
  if (!(await showPage(link.search))) return;
  scrollTo(0, 0);
  (list().querySelector(`.pager [data-page="${link.dataset.page}"]`) ?? list().querySelector("tr a"))?.focus();
});
on("focusin", "tr[data-id]", (row) => moveCursor(row, { focus: false }));
addEventListener("popstate", () => {
  if (location.search !== shownSearch) showPage(location.search, { remember: false });
  drawPanel();
});

onKey("j", () => step(1));
onKey("k", () => step(-1));
onKey("x", () => cursor()?.querySelector("input") && toggle(cursor()));
onKey("z", () => document.querySelector(".toast form")?.requestSubmit());
onKey("Escape", () => (openId() ? closePanel() : clearSelection()));
for (const [key, name] of Object.entries({ e: "resolve", a: "assign", t: "tag", n: "note" })) {
  // A key that is held down must not resolve one error after another.
  onKey(key, (event) => event.repeat || act(name, selectedCount() ? undefined : (openId() ?? cursor()?.dataset.id)));
}

refreshFrom(() => {
  const { filter, asOf, total } = list().dataset;
  return `/errors/news?${filter}&asOf=${asOf}&total=${total}`;
});
// An empty list has no rows that could move, so it fills by itself.
on("errmgr:shown", "#news", (news) => news.querySelector("a") && !rows().length && showPage(news.querySelector("a").search));
if ("uncounted" in list().dataset) refresh();
returnToPlace();
