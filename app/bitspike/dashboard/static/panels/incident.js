// An incident in words, wherever it is listed.

import { streamAddress } from "../address.js";
import { badge, el } from "../dom.js";
import { counted, duration, fixed, moment } from "../format.js";

const ENDINGS = {
  recovered: "Resolved",
  new_normal: "Accepted as the new normal",
  superseded: "Followed by another fault",
};

export const incidentAddress = ({ stream, field, opened_row: row }) =>
  streamAddress(stream, { field, row });

export const openedAt = (incident) => moment(incident.opened_at ?? incident.detected_at);

export function outcome(incident) {
  if (incident.state === "open") return el("strong", {}, "Open");
  const seconds =
    incident.opened_at && incident.resolved_at && incident.resolved_at - incident.opened_at;
  const length =
    seconds >= 1 ? duration(seconds) : counted(incident.resolved_row - incident.opened_row, "row");
  const end = ENDINGS[incident.resolution] ?? `Closed (${incident.resolution})`;
  return `${end} after ${length}`;
}

export function causes(incident) {
  const parts = incident.causes
    .slice(0, 3)
    .map(({ field, view, bits }) => `${field} (${view}) ${fixed(bits)} bits`);
  return parts.join(" · ");
}

export function incidentItem(incident, selectedRow) {
  const current = incident.opened_row === selectedRow && "true";
  return el(
    "li",
    { "data-key": incident.uid },
    el(
      "a",
      { href: incidentAddress(incident), "aria-current": current, title: causes(incident) },
      el("span.meta", {}, badge(incident.severity), el("span", {}, outcome(incident))),
      el("span", {}, incident.explanation),
      el("span.hint", {}, `${openedAt(incident)} UTC`),
    ),
  );
}
