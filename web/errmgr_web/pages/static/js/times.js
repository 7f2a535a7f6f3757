// Shows times in the reader's own zone. The server's title keeps UTC, for hovering.
const DAY = { month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const STYLES = { local: { ...DAY, ...CLOCK, second: "2-digit" }, minute: { ...DAY, ...CLOCK }, date: DAY, clock: CLOCK };
const UNITS = [["year", 31_536_000], ["day", 86_400], ["hour", 3_600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const formats = new Map();

function ago(moment) {
  const seconds = (moment - Date.now()) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  return unit ? relative.format(Math.trunc(seconds / unit[1]), unit[0]) : "just now";
}

export function formatTime(moment, style = "local") {
  if (style === "ago") return ago(moment);
  const year = style !== "clock" && moment.getFullYear() !== new Date().getFullYear() ? "numeric" : undefined;
  if (!formats.has(style + year)) formats.set(style + year, new Intl.DateTimeFormat(undefined, { ...STYLES[style], year }));
  return formats.get(style + year).format(moment);
}

function show(root, selector = "time[data-style]") {
  for (const element of root.querySelectorAll(selector)) {
    const text = formatTime(new Date(element.dateTime), element.dataset.style);
    if (element.textContent !== text) element.textContent = text;
  }
}

show(document);
document.addEventListener("errmgr:shown", (event) => show(event.target));
setInterval(() => show(document, "time[data-style=ago]"), 30_000);
