// One stream, live. `field`, `rows`, and a zoom (`from` and `to`, or around `row`) are in the address.

import { addressWith, currentAddress } from "../address.js";
import { nullIf, queryString, request, streamPath } from "../api.js";
import { absent, card, choices, el, showOnly, update } from "../dom.js";
import { count } from "../format.js";
import { poll } from "../live.js";
import { Density, entropyFacts } from "../panels/beliefs.js";
import { Dependence } from "../panels/dependence.js";
import { incidentItem, rowOf } from "../panels/incident.js";
import { changeItem, readOutlook } from "../panels/outlook.js";
import { situationList } from "../panels/situation.js";
import { fileReport, streamHeading } from "../panels/stream_head.js";
import { NUMBER_TYPES, Timeline } from "../panels/timeline.js";
import { Rows, mostRows, rowsAround } from "../rows.js";
import { LONGEST_PATTERN, streamSelector } from "../selectors.js";

const SPANS = { 100: 100, 500: 500, 2000: 2000, all: Infinity };
const USUAL_SPAN = "500";
const ROOM_FOR_FIELD_LINKS = 64;
const MOST_INCIDENTS = 200;
const DENSITY_POINTS = 80;
const POINT_TYPES = ["vector", "geo", "text"];

/** What the address asks for, as far as the stream can show it. */
function viewOf(stream, incidents, firstBlamed) {
  const { query } = currentAddress();
  const fields = Object.keys(stream.fields).sort(
    new Intl.Collator("en", { numeric: true }).compare,
  );
  const firstNumber = fields.find((name) => NUMBER_TYPES.includes(stream.fields[name].type));
  const field =
    [query.field, firstBlamed, firstNumber].find((name) => fields.includes(name)) ?? fields[0];
  const span = Object.hasOwn(SPANS, query.rows) ? query.rows : USUAL_SPAN;
  const [row, from, to] = [query.row, query.from, query.to].map((text) => parseInt(text));
  const incident = incidents.find((one) => rowOf(one) === row);
  const zoom = row >= 0 ? rowsAround(row, incident) : 0 <= from && from < to ? [from, to] : null;
  const limit = Math.min(zoom ? Infinity : SPANS[span], mostRows(stream));
  return { fields, field, type: stream.fields[field]?.type, span, row, zoom, limit, incidents };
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

/** Why the charts hold fewer rows than were asked for, if they do. */
function shortfall({ n, first_row: first, bits }, { span, zoom, row, limit }) {
  if (!n) return "No rows yet.";
  if (!bits.length || row < first) return "Those rows are not kept.";
  if (!first || (zoom ? first <= zoom[0] : span !== "all")) return null;
  const shown = `Showing ${count(bits.length)} of ${count(n)} rows. `;
  if (bits.length < limit) return `${shown}Earlier ones are not kept.`;
  const href = addressWith({ from: Math.max(first - limit, 0), to: first - 1, row: null });
  return [shown, el("a.link", { href }, "Earlier rows")];
}

function incidentList(name, { incidents, row }) {
  if (!incidents.length) return el("p.hint", {}, "None so far.");
  const more = el("a", { href: `#/incidents${queryString({ stream: name })}` }, "Older incidents");
  const items = incidents.map((incident) => incidentItem(incident, row));
  return el("ul", {}, items, incidents.length === MOST_INCIDENTS && el("li", {}, more));
}

export function streamPage(name, signal) {
  const get = (route, query) => request(streamPath(name, route), query, { signal });
  const [rows, timeline, density] = [new Rows(), new Timeline(signal), new Density(signal)];
  const [title, report, toolbar, note] = [el("div.head"), el("div"), el("div.toolbar"), el("p")];
  const [incidentBox, changeBox, entropyBox] = [
    el("div.incidents"),
    el("div.incidents"),
    el("div"),
  ];
  const [dependence, situationBox] = [new Dependence(), el("div")];
  const changeCard = card("Changes", "Dashed on the chart.", changeBox);
  const beliefs = [
    card("Next value", "The predictive distribution.", density.node),
    card("Entropy", "Of the field’s values, ignoring their order.", entropyBox),
  ];
  const columns = el(
    "div.columns",
    {},
    el("section.card", { "aria-label": "Rows" }, toolbar, note, timeline.node),
    el("div.side", {}, card("Incidents", null, incidentBox), changeCard, beliefs),
  );
  const content = el("div.stack", {}, title, situationBox, report, columns, dependence.node);
  const missing = absent("No such stream", `Nothing has been sent to ${name}.`);
  const node = el("div");
  let [stream, view, outlook, incidents] = [null, null, null, []];
  // The field of the latest incident when the page opened. A later one does not switch the view.
  let firstBlamed;
  let [drawn, asked, reported] = ["", "", null];

  function drawRows() {
    const { history } = rows;
    const { forecast, changes = [] } = outlook?.field === view.field ? outlook : {};
    const isKept = history.bits.length > 0 && !(view.row < history.first_row);
    timeline.node.hidden = !isKept;
    note.className = isKept ? "hint" : "nothing";
    update(note, shortfall(history, view));
    changeCard.hidden = !changes.length;
    update(
      changeBox,
      el(
        "ul",
        {},
        changes.toReversed().map((one) => changeItem(one, view.row)),
      ),
    );
    if (isKept) timeline.show(history, { ...view, forecast: view.zoom ? null : forecast, changes });
  }

  const refreshRows = poll(1, signal, async () => {
    stream = await get("").catch(nullIf(404));
    showOnly(node, stream ? content : missing);
    if (!stream) return;
    update(title, streamHeading(stream));
    if (reported !== stream.created_at || !report.firstElementChild)
      report.replaceChildren(fileReport(stream));
    reported = stream.created_at;
    const { hash } = location;
    const state = JSON.stringify([hash, stream.n, stream.created_at, stream.incident]);
    if (state !== drawn) {
      const query = { stream: name, limit: MOST_INCIDENTS };
      ({ incidents } = await request("v1/incidents", query, { signal }));
      if (!drawn) firstBlamed = incidents[0]?.field;
      const wanted = viewOf(stream, incidents, firstBlamed);
      await rows.load(stream, wanted, signal);
      const isAnother = view?.hash !== hash;
      view = { ...wanted, hash };
      update(toolbar, fieldPicker(view), spanPicker(view));
      drawRows();
      drawn = state;
      if (isAnother) {
        refreshBeliefs();
        refreshSituations();
      }
    }
    update(incidentBox, incidentList(name, view));
  });

  const refreshSituations = poll(3, signal, async () => {
    const match = stream && streamSelector(name, stream.labels);
    if (!match || match.length > LONGEST_PATTERN) return;
    const { situations } = await request("v1/situations", { status: "open", match }, { signal });
    update(situationBox, situations.length > 0 && (await situationList(situations, signal)));
  });

  const refreshBeliefs = poll(3, signal, async () => {
    const state = drawn;
    if (!stream || !view || state === asked) return;
    const { field, type, zoom } = view;
    const hasLaw = stream.n > 0 && Boolean(type) && !POINT_TYPES.includes(type);
    const ask = (route, query) =>
      get(route, { field, ...query }).catch((error) =>
        [404, 422].includes(error.status) ? error.message : Promise.reject(error),
      );
    const values = rows.history.fields[field]?.observed ?? [];
    const isForecast = NUMBER_TYPES.includes(type) && !zoom;
    const [law, entropy, found, isSettled] = await Promise.all([
      hasLaw && ask("/density", { points: DENSITY_POINTS }),
      hasLaw && ask("/entropy"),
      hasLaw && readOutlook(name, { field, values, isForecast }, signal),
      dependence.load(stream, view, signal, () => refreshBeliefs()),
    ]);
    for (const panel of beliefs) panel.hidden = !hasLaw;
    if (hasLaw) {
      density.show(law);
      update(entropyBox, entropyFacts(entropy));
      outlook = found;
      drawRows();
    }
    if (isSettled) asked = state;
  });

  return { node, title: name, refresh: refreshRows };
}
