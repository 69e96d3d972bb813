// The incidents of every stream, the most recently detected first.

import { addressWith, currentAddress } from "../address.js";
import { request } from "../api.js";
import { badge, choices, el, update } from "../dom.js";
import { fixed } from "../format.js";
import { poll } from "../live.js";
import { causes, incidentAddress, openedAt, outcome } from "../panels/incident.js";
import { streamName } from "../panels/status.js";

const PAGE_SIZE = 50;
const FILTERS = {
  status: { "Any state": undefined, Open: "open", Resolved: "resolved" },
  severity: { "Any severity": undefined, Critical: "critical", Warning: "warning" },
};

function incidentRow(incident) {
  const link = el("a.whole-row", { href: incidentAddress(incident) }, streamName(incident.stream));
  return el(
    "tr",
    { "data-key": incident.uid },
    el("td", {}, badge(incident.severity)),
    el("td.name", {}, link),
    el("td.what", {}, incident.explanation, el("p.hint", {}, causes(incident))),
    el("td.number.wide-only", {}, fixed(incident.score)),
    el("td.dim", {}, openedAt(incident)),
    el("td.dim", {}, outcome(incident)),
  );
}

function table(incidents) {
  const head = ["Severity", "Stream", "What happened", "Score", "Opened (UTC)", "State"].map(
    (text) => el(text === "Score" ? "th.number" : "th", {}, text),
  );
  const body = el("tbody", {}, incidents.map(incidentRow));
  return el("table.list.stacking", {}, el("thead", {}, el("tr", {}, head)), body);
}

function filter(name, query) {
  const link = ([text, value]) => [
    text,
    addressWith({ [name]: value, before: null }),
    value === query[name],
  ];
  return choices(name, Object.entries(FILTERS[name]).map(link));
}

export function incidentsPage(signal) {
  const node = el("div");
  const refresh = poll(2, signal, async () => {
    const { status, severity, stream, before } = currentAddress().query;
    const query = { status, severity, stream, before, limit: PAGE_SIZE };
    const { incidents, next } = await request("v1/incidents", query, { signal });
    const filtered = status || severity || stream || before;
    const nothing = el("p.nothing", {}, filtered ? "No incident matches." : "No incidents so far.");
    const link = (text, changes) => el("a.button", { href: addressWith(changes) }, text);
    update(
      node,
      el(
        "div.title",
        {},
        el("h1", {}, "Incidents ", stream && el("span.dim", {}, `of ${stream}`)),
        Object.keys(FILTERS).map((name) => filter(name, query)),
      ),
      el("div.card.flush", {}, incidents.length ? table(incidents) : nothing),
      el(
        "nav.pager",
        { "aria-label": "Pages of incidents" },
        before && link("Newest", { before: null }),
        next && link("Older", { before: next }),
      ),
    );
  });
  return { node, title: "Incidents", refresh };
}
