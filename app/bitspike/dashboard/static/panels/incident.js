// An incident in words, wherever it is listed.

import { addressWith, streamAddress } from "../address.js";
import { now } from "../api.js";
import { badge, el } from "../dom.js";
import { count, counted, fixed } from "../format.js";
import { clock, duration } from "../time.js";

const ENDINGS = {
  recovered: "Resolved",
  new_normal: "Accepted as the new normal",
  superseded: "Followed by another fault",
  ...Object.fromEntries(["stale", "idle", "silent", "ended"].map((why) => [why, "Data stopped"])),
};
const SILENCE = /No row has arrived for (\d+) seconds/;

/** The row that its sentence is about. */
export const rowOf = (incident) => incident.row ?? incident.opened_row;

export const incidentView = (incident) => ({ field: incident.field, row: rowOf(incident) });

export const incidentAddress = (incident) => streamAddress(incident.stream, incidentView(incident));

export const openedAt = (incident) => clock(incident.opened_at ?? incident.detected_at);

export const ending = ({ resolution }) => ENDINGS[resolution] ?? `Closed (${resolution})`;

/** A silence goes on after the sentence about it was written. */
export function explanation(incident, text = incident.explanation) {
  return text.replace(SILENCE, (_, seconds) => {
    const isOpen = incident.state === "open";
    const more = (isOpen ? now() : incident.updated_at) - incident.detected_at;
    return `No row ${isOpen ? "has " : ""}arrived for ${duration(Number(seconds) + more)}`;
  });
}

export function outcome(incident) {
  if (incident.state === "open") return el("strong", {}, "Open");
  const seconds =
    incident.opened_at && incident.resolved_at && incident.resolved_at - incident.opened_at;
  const length =
    seconds >= 1 ? duration(seconds) : counted(incident.resolved_row - incident.opened_row, "row");
  return `${ending(incident)} after ${length}`;
}

export function causes(incident) {
  const part = ({ field, view, bits }) =>
    `${field && field !== "value" ? `${field}, ` : ""}${view} view: ${fixed(bits)} bits`;
  return incident.causes.slice(0, 3).map(part).join(" · ");
}

/** Of an incident or a situation. It is filled only while that is open. */
export const severityBadge = ({ state, severity }) =>
  badge(state === "open" ? severity : `${severity}.past`, severity);

/** On its stream's page, the rest of whose view it keeps for when the zoom is left. */
export function incidentItem(incident, selectedRow) {
  const current = rowOf(incident) === selectedRow && "true";
  const href = addressWith({ ...incidentView(incident), from: null, to: null });
  return el(
    "li",
    { "data-key": incident.uid },
    el(
      "a",
      { href, "aria-current": current, title: causes(incident) },
      el("span.meta", {}, severityBadge(incident), el("span", {}, outcome(incident))),
      el("span", {}, explanation(incident)),
      el("span.hint", {}, openedAt(incident), ` · row ${count(incident.opened_row)}`),
    ),
  );
}
