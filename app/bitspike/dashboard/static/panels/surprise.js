// The fleet's surprise over time, stacked by a label. Dragging over it chooses a span.

import { addressWith } from "../address.js";
import { request } from "../api.js";
import { el, update } from "../dom.js";
import { count } from "../format.js";
import { selector } from "../selectors.js";
import { moment } from "../time.js";
import { Chart, dragging, inZone, numberAxis, paint, timeAxis } from "./chart.js";
import { rule, shade } from "./drawing.js";
import { searchAddress } from "./names.js";

const COLOURS = 6;
const LEAST_TOP = 20;

/** The groups with most bits, in the order of their names, so that each keeps its colour. */
function layersOf({ total, groups }) {
  const named = groups
    .filter(({ name }) => name)
    .slice(0, COLOURS)
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))
    .map((group, at) => ({ ...group, colour: `group-${at}` }));
  const rest = total.map((bits, at) => named.reduce((left, one) => left - one.bits[at], bits));
  const hasRest = rest.some((bits) => bits >= 0.5);
  return hasRest ? [...named, { name: null, bits: rest, colour: "sibling" }] : named;
}

/** A group may be named after another label, such as `host`, or after a stream that has none. */
async function openGroup(event, label, name) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const query = { search: selector({ [label]: name }), limit: 1 };
  const found = await request("v1/streams", query).catch(() => null);
  location.hash =
    found?.total === 0 ? addressWith({ search: name }) : searchAddress({ [label]: name });
}

export class SurpriseChart {
  #chart;
  #view;
  #legend = el("p.legend");

  constructor(signal) {
    this.#chart = new Chart(signal);
    this.node = el("div.surprise-chart", {}, this.#chart.node, this.#legend);
  }

  /** `by` is the label, and `span` the one that is chosen, if any. */
  show(surprise, by, span) {
    const { times, step } = surprise;
    const layers = layersOf(surprise);
    this.#view = { times, step, layers, by, span };
    let below = times.map(() => 0);
    const tops = layers.map(({ bits }) => (below = below.map((sum, at) => sum + bits[at])));
    // A step ends at the next time, so the last bucket needs one more point.
    const closed = (values) => [...values, values.at(-1)];
    const data = [[...times, times.at(-1) + step], ...[...tops.reverse(), below].map(closed)];
    const colours = layers.map(({ colour }) => colour).reverse();
    this.#chart.show(colours.join(), data, () => this.#options(colours));
    this.#read(this.#chart.plot.cursor);
  }

  #options(colours) {
    const paths = uPlot.paths.stepped({ align: 1 });
    const layer = (name) => ({ fill: paint(name), width: 0, paths, points: { show: false } });
    // Each bar that is touched counts whole, or a pixel's slip would lose the latest rows.
    const choose = (_plot, left, right) => {
      const { times, step } = this.#view;
      const [from, to] = [times[this.#barAt(left)], times[this.#barAt(right)] + step];
      location.hash = addressWith({ from: Math.floor(from), to: Math.ceil(to), all: null });
    };
    const drawSpan = (plot) => {
      const { span } = this.#view;
      if (span) shade(plot, ...span, "band");
      span?.forEach((end) => rule(plot, end, "accent"));
    };
    return {
      padding: [8, 12, 0, 0],
      tzDate: inZone(),
      scales: { y: { range: (_plot, _least, most) => [0, Math.max(most * 1.08, LEAST_TOP)] } },
      axes: [timeAxis(), numberAxis("y", { size: 48 })],
      series: [{}, ...colours.map(layer), { paths: () => null, points: { show: false } }],
      ...dragging(choose),
      hooks: { draw: [drawSpan], setCursor: [({ cursor }) => this.#read(cursor)] },
    };
  }

  #barAt(pixel) {
    const { times, step } = this.#view;
    const bar = Math.floor((this.#chart.plot.posToVal(pixel, "x") - times[0]) / step);
    return Math.min(Math.max(bar, 0), times.length - 1);
  }

  /** Each group's bits under the cursor, or else over the whole chart. */
  #read({ left }) {
    const { times, layers, by } = this.#view;
    const at = left >= 0 ? this.#barAt(left) : null;
    const entry = ({ name, bits, colour }) =>
      el(
        name ? "a" : "span",
        name
          ? { href: searchAddress({ [by]: name }), onclick: (event) => openGroup(event, by, name) }
          : {},
        el("span.swatch", { style: { background: `var(--${colour})` } }),
        name ?? (layers.length > 1 ? "others" : "all"),
        el("strong", {}, count(at === null ? bits.reduce((sum, one) => sum + one) : bits[at])),
      );
    const when = at === null ? "bits in all" : `bits at ${moment(times[at])}`;
    update(this.#legend, layers.map(entry), layers.length > 0 && el("span", {}, when));
  }
}
