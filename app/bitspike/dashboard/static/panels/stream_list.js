// A table of streams. The server searches, sorts and pages.

import { streamActions } from "../actions/buttons.js";
import { streamAddress } from "../address.js";
import { mayWrite, request } from "../api.js";
import { el, table, update } from "../dom.js";
import { count, counted, digitsFor, figure, fixed } from "../format.js";
import { ago } from "../time.js";
import { explanation } from "./incident.js";
import { namer } from "./names.js";
import { Sparklines } from "./sparkline.js";
import { statusBadges } from "./status.js";

const FULL_METER_BITS = 32;
const MEANING = "The highest score of the last 5 to 10 minutes: rarer than 1 in 2^score";

function latest({ fields }) {
  const [first, ...others] = Object.values(fields);
  if (!first || others.length)
    return el("span.dim", {}, counted(Object.keys(fields).length, "field"));
  return figure(first.observed, Math.max(digitsFor(first.low, first.high), 4));
}

function streamRow(stream, name, sparkline) {
  const { incident, surprise } = stream;
  const width = `${Math.min(100, (100 * surprise) / FULL_METER_BITS)}%`;
  const meter = el(
    `span.meter.${incident?.severity ?? "calm"}`,
    {},
    el("span", { style: { width } }),
  );
  const link = name(stream, streamAddress(stream.name, { field: incident?.field }));
  return el(
    "tr",
    { "data-key": stream.name },
    el("td.name", {}, link, incident && el("p.hint", {}, explanation(incident))),
    el("td.state", {}, statusBadges(stream)),
    el("td.surprise", { title: MEANING }, el("div", {}, meter, fixed(surprise))),
    el("td.wide-only", {}, sparkline),
    el("td.number.wide-only", {}, latest(stream)),
    el("td.number.widest-only", {}, count(stream.n)),
    el("td.number.dim", {}, ago(stream.arrived_at)),
    mayWrite() && el("td.controls", {}, streamActions(stream, ".small")),
  );
}

const headings = () => [
  "Stream",
  "State",
  "Surprise",
  ["Recent rows", ".wide-only"],
  ["Latest", ".number.wide-only"],
  ["Rows", ".number.widest-only"],
  ["Last row", ".number"],
  ...(mayWrite() ? [""] : []),
];

export class StreamList {
  node = el("div.card.flush");
  #sparklines = new Sparklines();

  /** `onListed` is told how many there are, before the sparklines are waited for. */
  async load(query, signal, onListed) {
    const { streams, total } = await request("v1/streams", query, { signal });
    const name = namer(streams);
    const draw = () => {
      const rows = streams.map((one) => streamRow(one, name, this.#sparklines.of(one.name)));
      const nothing = el("p.nothing", {}, "No stream matches.");
      update(this.node, rows.length ? table(".streams.stacking", headings(), rows) : nothing);
    };
    draw();
    onListed(total);
    if (await this.#sparklines.load(streams, signal)) draw();
  }
}
