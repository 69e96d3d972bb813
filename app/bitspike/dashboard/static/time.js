// Times as people read them: in the viewer's zone, or in UTC if they choose so.

import { now } from "./api.js";
import { el } from "./dom.js";
import { count } from "./format.js";

const ZONE_ITEM = "bitspike-utc";
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const formats = new Map();

export const timeZone = () => (localStorage.getItem(ZONE_ITEM) ? "UTC" : OWN_ZONE);

function partsOf(seconds, zone = timeZone()) {
  if (!formats.has(zone)) {
    const options = { timeZone: zone, timeZoneName: "short", hourCycle: "h23", year: "numeric" };
    for (const part of ["month", "day", "hour", "minute", "second"]) options[part] = "2-digit";
    formats.set(zone, new Intl.DateTimeFormat("en-US", options));
  }
  const found = formats.get(zone).formatToParts(seconds * 1000);
  const parts = Object.fromEntries(found.map(({ type, value }) => [type, value]));
  return {
    day: `${parts.year}-${parts.month}-${parts.day}`,
    time: `${parts.hour}:${parts.minute}:${parts.second}`,
    name: parts.timeZoneName,
  };
}

const isToday = (day) => day === partsOf(now()).day;

export function moment(seconds, zone) {
  const { day, time, name } = partsOf(seconds, zone);
  return `${day} ${time} ${name}`;
}

/** Without the zone, and without the day if that is today. */
export function clock(seconds) {
  const { day, time } = partsOf(seconds);
  return el("time", { title: moment(seconds) }, isToday(day) ? time : `${day} ${time}`);
}

/** The server's sentences give times in UTC. */
export function inViewerZone(text) {
  return text.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g, (written, day, time) => {
    const seconds = Date.parse(`${day}T${time}Z`) / 1000;
    if (Number.isNaN(seconds)) return written;
    const local = partsOf(seconds);
    return isToday(local.day) ? `${local.time} ${local.name}` : moment(seconds);
  });
}

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

export function duration(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length) ?? UNITS.at(-1);
  return `${count(Math.floor(Math.max(seconds, 0) / length))} ${unit}`;
}

const age = (seconds) => (now() - seconds < 3 ? "just now" : `${duration(now() - seconds)} ago`);

/** It keeps counting while the server is silent. */
export function ago(seconds) {
  if (seconds == null) return "–";
  return el("time", { "data-ago": seconds, title: moment(seconds) }, age(seconds));
}

export function followTime(button, onZoneChange) {
  const label = () => {
    const isUtc = timeZone() === "UTC";
    button.textContent = partsOf(now()).name;
    button.title = `Times are in ${timeZone()}. Switch to ${isUtc ? OWN_ZONE : "UTC"}`;
    button.ariaLabel = button.title;
  };
  button.onclick = () => {
    if (localStorage.getItem(ZONE_ITEM)) localStorage.removeItem(ZONE_ITEM);
    else localStorage.setItem(ZONE_ITEM, "yes");
    label();
    onZoneChange();
  };
  label();
  setInterval(() => {
    for (const node of document.querySelectorAll("[data-ago]"))
      node.firstChild.data = age(Number(node.dataset.ago));
  }, 1000);
}
