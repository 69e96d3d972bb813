// One stream, live. `field`, `rows`, and a zoom (`from` and `to`, or around `row`) are in the address.

import { addressWith, currentAddress } from "../address.js";
import { now, queryString, request, streamPath } from "../api.js";
import { card, choices, el, update } from "../dom.js";
import { ago, count, fixed } from "../format.js";
import { poll } from "../live.js";
import { Density, entropyFacts, facts } from "../panels/forecast.js";
import { incidentItem } from "../panels/incident.js";
import { forest, matrix } from "../panels/relations.js";
import { statusBadge, streamName } from "../panels/status.js";
import { Timeline } from "../panels/timeline.js";
import { MOST_ROWS, Rows } from "../rows.js";
import { reports } from "../upload.js";

const SPANS = { 100: 100, 500: 500, 2000: 2000, all: MOST_ROWS };
const USUAL_SPAN = "500";
const ROWS_AROUND_INCIDENT = [200, 100];
const ROOM_FOR_FIELD_LINKS = 64;
const MOST_INCIDENTS = 200;
const DENSITY_POINTS = 80;
const POINT_TYPES = ["vector", "geo", "text"];

/** What the address asks for, as far as the stream can show it. */
function viewOf(stream, firstBlamed) {
  const { query } = currentAddress();
  const fields = Object.keys(stream.fields).sort(
    new Intl.Collator("en", { numeric: true }).compare,
  );
  const firstNumber = fields.find(
    (name) => ![...POINT_TYPES, "category"].includes(stream.fields[name].type),
  );
  const field =
    [query.field, firstBlamed, firstNumber].find((name) => fields.includes(name)) ?? fields[0];
  const span = Object.hasOwn(SPANS, query.rows) ? query.rows : USUAL_SPAN;
  const [row, from, to] = [query.row, query.from, query.to].map((text) => parseInt(text));
  const [before, after] = ROWS_AROUND_INCIDENT;
  const zoom = row >= 0 ? [row - before, row + after] : from < to ? [from, to] : null;
  // Rounded up, so that a zoom on a growing stream is not fetched anew for every row.
  const limit = zoom ? 1000 * Math.ceil(Math.max(stream.n - zoom[0], 1) / 1000) : SPANS[span];
  return {
    fields,
    field,
    type: stream.fields[field]?.type,
    span,
    row,
    zoom,
    limit: Math.min(limit, MOST_ROWS),
  };
}

function fieldPicker({ fields, field }) {
  if (fields.length === 1 || fields.join("    ").length <= ROOM_FOR_FIELD_LINKS) {
    const links = fields.map((name) => [name, addressWith({ field: name }), name === field]);
    return fields.length > 1 ? choices("Field", links) : el("span");
  }
  const onchange = ({ target }) => (location.hash = addressWith({ field: target.value }));
  const options = fields.map((name) =>
    el("option", { value: name, selected: name === field }, name),
  );
  return el("select", { "aria-label": "Field", onchange }, options);
}

function spanPicker({ span, zoom }) {
  const link = (rows) => [
    rows === "all" ? "All" : count(rows),
    addressWith({ rows, from: null, to: null, row: null }),
    !zoom && rows === span,
  ];
  return el(
    "div.span",
    {},
    el("span.hint", {}, zoom ? "Zoomed in. Latest rows" : "Latest rows"),
    choices("Rows", Object.keys(SPANS).map(link)),
  );
}

function heading(stream) {
  async function remove() {
    if (!confirm(`Delete ${stream.name}, with its history and incidents?`)) return;
    await request(streamPath(stream.name), {}, { method: "DELETE" }).then(
      () => (location.hash = "#/"),
      (error) => alert(error.message),
    );
  }
  return [
    el("div.named", {}, el("h1", {}, streamName(stream.name)), statusBadge(stream)),
    facts([
      ["Rows", count(stream.n)],
      ["Total bits", count(stream.total_bits)],
      ["Bits a row", fixed(stream.n ? stream.total_bits / stream.n : null, 2)],
      ["Model", stream.model],
      ["Last row", ago(stream.arrived_at, now())],
    ]),
    el("button.quiet", { onclick: remove }, "Delete"),
  ];
}

function fileReport({ rows, columns, notes }) {
  const column = ({ name, role, missing, detail }) => {
    const remarks = [role, missing > 0 && `${count(missing)} missing`, detail].filter(Boolean);
    return el("li", {}, el("strong", {}, name), ` ${remarks.join(", ")}`);
  };
  const items = [columns.map(column), notes.map((note) => el("li", {}, note))];
  const summary = el("summary", {}, `How the file’s ${count(rows)} rows were read`);
  return el("details.card.report", { open: columns.length <= 12 }, summary, el("ul", {}, items));
}

function incidentList(name, incidents, row) {
  if (!incidents.length) return el("p.hint", {}, "None so far.");
  const more = el("a", { href: `#/incidents${queryString({ stream: name })}` }, "Older incidents");
  const items = incidents.map((incident) => incidentItem(incident, row));
  return el("ul", {}, items, incidents.length === MOST_INCIDENTS && el("li", {}, more));
}

export function streamPage(name, signal) {
  const get = (route, query) => request(streamPath(name, route), query, { signal });
  const [rows, timeline, density] = [new Rows(), new Timeline(signal), new Density(signal)];
  const [title, toolbar, noRows] = [el("div.title"), el("div.toolbar"), el("p.nothing")];
  const [incidentBox, entropyBox, matrixBox, forestBox] = [
    el("div.incidents"),
    el("div"),
    el("div"),
    el("div"),
  ];
  const beliefs = [
    card("Next value", "The predictive distribution.", density.node),
    card("Entropy", "Of the field’s values, ignoring their order.", entropyBox),
  ];
  const relations = el(
    "div.relations",
    { hidden: true },
    card(
      "Dependence",
      "Mutual information in bits a row, where dependence has been shown.",
      matrixBox,
    ),
    card("Forest", "The strongest relations that close no loop.", forestBox),
  );
  const columns = el(
    "div.columns",
    {},
    el("section.card", { "aria-label": "Rows" }, toolbar, noRows, timeline.node),
    el("div.side", {}, card("Incidents", null, incidentBox), beliefs),
  );
  const content = el(
    "div.stream",
    {},
    title,
    reports.has(name) && fileReport(reports.get(name)),
    columns,
    relations,
  );
  const absent = el(
    "div.card.nothing",
    {},
    el("h1", {}, "No such stream"),
    el("p", {}, `Nothing has been sent to ${name}.`),
  );
  const node = el("div");
  let stream = null;
  // The field of the latest incident when the page opened. A later one does not switch the view.
  let firstBlamed;
  let [drawn, asked] = ["", ""];

  function drawRows(view, incidents) {
    const { first_row: first, n } = rows.history;
    const [from, to] = view.zoom ?? [first, n];
    const range = [Math.max(from, first) - first, Math.min(to + 1, n) - first];
    const kept = range[0] < range[1] && !(view.row < first);
    [timeline.node.hidden, noRows.hidden] = [!kept, kept];
    update(
      noRows,
      n
        ? `Those rows are not kept. The history holds rows ${count(first)} to ${count(n - 1)}.`
        : "No rows yet.",
    );
    if (kept) timeline.show(rows.history, range, view.field, view.type, incidents);
  }

  const refreshRows = poll(1, signal, async () => {
    stream = await get("").catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (node.firstChild !== (stream ? content : absent))
      node.replaceChildren(stream ? content : absent);
    if (!stream) return;
    update(title, heading(stream));
    const state = JSON.stringify([location.hash, stream.n, stream.created_at, stream.incident]);
    if (state === drawn) return;
    const { incidents } = await request(
      "v1/incidents",
      { stream: name, limit: MOST_INCIDENTS },
      { signal },
    );
    if (!drawn) firstBlamed = incidents[0]?.field;
    const view = viewOf(stream, firstBlamed);
    await rows.load(stream, view.limit, signal);
    update(toolbar, fieldPicker(view), spanPicker(view));
    update(incidentBox, incidentList(name, incidents, view.row));
    drawRows(view, incidents);
    drawn = state;
    if (!asked) refreshBeliefs();
  });

  const refreshBeliefs = poll(3, signal, async () => {
    const { fields, field, type } = stream ? viewOf(stream, firstBlamed) : {};
    const state = JSON.stringify([location.hash, stream?.n, stream?.created_at]);
    if (!stream || !drawn || state === asked) return;
    const hasLaw = stream.n > 0 && !POINT_TYPES.includes(type);
    const ask = (route, query) =>
      get(route, { field, ...query }).catch((error) =>
        error.status === 422 ? error.message : Promise.reject(error),
      );
    const [law, entropy, independence, trees] = await Promise.all([
      hasLaw && ask("/density", { points: DENSITY_POINTS }),
      hasLaw && ask("/entropy"),
      ...(fields.length > 1 ? [get("/independence"), get("/forest")] : []),
    ]);
    for (const panel of beliefs) panel.hidden = !hasLaw;
    if (hasLaw) {
      density.show(law);
      update(entropyBox, entropyFacts(entropy));
    }
    relations.hidden = !independence?.pairs.length;
    if (!relations.hidden) {
      update(matrixBox, matrix(independence.pairs, fields));
      update(forestBox, forest(trees, fields, field));
    }
    asked = state;
  });

  return { node, title: name, refresh: () => [refreshRows(), refreshBeliefs()] };
}
