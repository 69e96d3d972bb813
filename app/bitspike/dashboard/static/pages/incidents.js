// The incidents of every stream, the most recently detected first.

import { streamActions } from "../actions/buttons.js";
import { currentAddress } from "../address.js";
import { mayWrite, request } from "../api.js";
import { el, table, update } from "../dom.js";
import { fixed } from "../format.js";
import { poll } from "../live.js";
import {
  causes,
  explanation,
  incidentAddress,
  openedAt,
  outcome,
  severityBadge,
} from "../panels/incident.js";
import { namer } from "../panels/names.js";
import { eventFilters, olderPager, searchBox } from "../panels/search.js";

const PAGE_SIZE = 50;
const HEADINGS = [
  "Severity",
  "Stream",
  "What happened",
  ["Score", ".number.widest-only"],
  "Opened",
];

function incidentRow(incident, name) {
  const stream = { name: incident.stream, labels: incident.labels };
  return el(
    "tr",
    { "data-key": incident.uid },
    el("td", {}, severityBadge(incident)),
    el("td.name", {}, name(incident, incidentAddress(incident))),
    el("td.what", {}, explanation(incident), el("p.hint", {}, causes(incident))),
    el("td.number.widest-only", {}, fixed(incident.score)),
    el("td.dim", {}, openedAt(incident), el("p.hint", {}, outcome(incident))),
    mayWrite() && el("td.controls", {}, streamActions(stream, ".small")),
  );
}

export function incidentsPage(signal) {
  const [heading, controls, list] = [el("h1", {}, "Incidents"), el("div.controls"), el("div")];
  const title = el("div.title", {}, heading, searchBox(signal, "Search incidents"), controls);
  const refresh = poll(2, signal, async () => {
    const [{ query, links }, { stream }] = [eventFilters(), currentAddress().query];
    update(heading, "Incidents ", stream && el("span.dim", {}, `of ${stream}`));
    update(controls, links);
    const wanted = { ...query, stream, limit: PAGE_SIZE };
    const { incidents, next } = await request("v1/incidents", wanted, { signal });
    const filtered = stream || Object.values(query).some(Boolean);
    const nothing = el("p.nothing", {}, filtered ? "No incident matches." : "No incidents so far.");
    const name = namer(incidents);
    const rows = incidents.map((incident) => incidentRow(incident, name));
    const headings = mayWrite() ? [...HEADINGS, ""] : HEADINGS;
    update(
      list,
      el("div.card.flush", {}, rows.length ? table(".events.stacking", headings, rows) : nothing),
      olderPager("Pages of incidents", query.before, next),
    );
  });
  return { node: el("div", {}, title, list), title: "Incidents", refresh };
}
