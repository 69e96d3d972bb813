// One situation, to which its notification links: what happened, when, and its suspects.

import { situationActions } from "../actions/buttons.js";
import { streamAddress } from "../address.js";
import { nullIf, queryString, request, situationPath, streamPath } from "../api.js";
import { absent, card, el, facts, showOnly, update } from "../dom.js";
import { count } from "../format.js";
import { poll } from "../live.js";
import { incidentAddress, rowOf } from "../panels/incident.js";
import { labelLinks, readable } from "../panels/names.js";
import { situationBadges, summaryOf } from "../panels/situation.js";
import { Suspects } from "../panels/suspects.js";
import { Timeline } from "../panels/timeline.js";
import { Rows, mostRows, rowsAround } from "../rows.js";
import { ago, clock, duration } from "../time.js";

const MOST_LABELS = 4;

function heading(situation, stream) {
  const { started_at: start, resolved_at: end, notes } = situation;
  const [first, ...rest] = summaryOf(situation).split(/(?<=\.) (?=[A-Z])/);
  return [
    el(
      "div.meta",
      {},
      situationBadges(situation, stream?.muted_until),
      labelLinks(situation.labels, [], MOST_LABELS),
    ),
    el("h1", {}, first),
    rest.length > 0 && el("p.cause", {}, rest.join(" ")),
    notes.map((note) => el("p.notice", {}, readable(note))),
    el(
      "div.toolbar",
      {},
      facts([
        ["Began", [clock(start), el("span.dim", {}, " · ", ago(start))]],
        end > start && ["Lasted", duration(end - start)],
        ["Series", count(situation.series)],
      ]),
      situationActions(situation),
    ),
  ];
}

function happenings({ timeline, acknowledged_at: acknowledged }) {
  const taken = acknowledged
    ? [{ at: acknowledged, kind: "acknowledged", text: "Acknowledged." }]
    : [];
  const item = ({ at, kind, text }) =>
    el(
      `li.${kind}`,
      {},
      el("span.hint", {}, clock(at), ` · ${kind}`),
      el("p", {}, readable(text)),
    );
  return [...timeline, ...taken].sort((a, b) => a.at - b.at).map(item);
}

/** A lone stream's rows may have no times and several fields, so they are shown as on its page. */
class LoneStream {
  #rows = new Rows();
  #timeline;
  #incident;
  #link = el("p.hint");

  constructor(signal) {
    const zoomed = (zoom) =>
      streamAddress(this.#incident.stream, { field: this.#incident.field, ...zoom });
    this.#timeline = new Timeline(signal, zoomed);
    this.node = el("section.card", { "aria-label": "Rows" }, this.#link, this.#timeline.node);
  }

  async show(incident, stream, signal) {
    const row = rowOf((this.#incident = incident));
    const isSame = stream && stream.created_at <= incident.detected_at;
    if (isSame)
      await this.#rows.load(
        stream,
        { limit: mostRows(stream), zoom: rowsAround(row, incident) },
        signal,
      );
    const history = isSame && this.#rows.history.bits.length > 0 && this.#rows.history;
    this.#timeline.node.hidden = !history;
    const link = el("a.link", { href: incidentAddress(incident) }, incident.stream);
    update(this.#link, history ? "The rows of " : "These rows are no longer kept by ", link);
    if (!history) return;
    const field = incident.field ?? Object.keys(stream.fields)[0];
    this.#timeline.show(history, {
      field,
      type: stream.fields[field]?.type,
      incidents: [incident],
      row,
    });
  }
}

export function situationPage(id, signal) {
  const [suspects, lone] = [new Suspects(signal), new LoneStream(signal)];
  const [head, events, charts, onward] = [
    el("header"),
    el("ol.happenings"),
    el("div"),
    el("p.hint"),
  ];
  const suspectCard = card("Suspects", "The likeliest cause first.", suspects.node);
  const columns = el(
    "div.columns.situation-page",
    {},
    charts,
    el("div", {}, card("Timeline", null, events, onward)),
  );
  const content = el("div.stack", {}, head, columns);
  const missing = absent("No such situation", "It may be older than those that are kept.");
  const node = el("div");

  const refresh = poll(2, signal, async () => {
    const situation = await request(situationPath(id), {}, { signal }).catch(nullIf(404, 422));
    if (!situation) return showOnly(node, missing);
    const { incident, state, severity, started_at: from, resolved_at: to } = situation;
    const first = incident?.stream ?? situation.suspects[0]?.stream;
    const stream =
      first && (await request(streamPath(first), {}, { signal }).catch(nullIf(404, 500)));
    head.className = `card situation lead-card ${state === "open" ? severity : "past"}`;
    update(head, heading(situation, stream));
    update(events, happenings(situation));
    const span = {
      from: Math.floor(from),
      to: Math.ceil(to ?? Math.max(stream?.timestamp ?? 0, from + 1)),
    };
    update(
      onward,
      !incident &&
        el("a.link", { href: `#/${queryString(span)}` }, "All that changed in this time"),
    );
    showOnly(charts, incident ? lone.node : suspectCard);
    showOnly(node, content);
    if (incident) await lone.show(incident, stream, signal);
    else await suspects.show(situation.suspects, { from, to, fill: `${severity}-fill` });
  });
  return { node, title: "Situation", refresh };
}
