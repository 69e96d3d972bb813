// A stream's rows on one time axis: a field in its expected band, then bits, score and total.

import { addressWith, zoomOut } from "../address.js";
import { el, update } from "../dom.js";
import { count, digitsFor, figure, fixed, shorten } from "../format.js";
import { moment, timeZone } from "../time.js";
import { Chart, dragging, inZone, numberAxis, padded, paint, timeAxis } from "./chart.js";
import {
  Y_AXIS_WIDTH,
  bandOptions,
  commonestLabels,
  drawable,
  isRarest,
  labelOptions,
  line,
  markRows,
  rule,
  shadeIncidents,
  usableTimes,
} from "./drawing.js";
import { drawChanges, drawFan, fanAfter, rangeWithFan } from "./outlook.js";

const FEWEST_ROWS_SPANNED = 12;
const DAY = 86_400;

export const NUMBER_TYPES = ["real", "integer", "counter"];

const strong = (text) => el("strong", {}, text);

export class Timeline {
  #lanes;
  #view = null;
  #cursor = null;
  #addressOf;
  #place = el("span");
  #ahead = el("p.reading.ahead");

  /** `addressOf` gives the address of a zoom. */
  constructor(signal, addressOf = addressWith) {
    this.#addressOf = addressOf;
    const lane = (name, title, hint) => {
      const [chart, heading, reading] = [
        new Chart(signal),
        el("h2", { title: hint }, title),
        el("p.reading"),
      ];
      const node = el(`div.lane.${name}`, {}, el("header", {}, heading, reading), chart.node);
      return [name, { chart, heading, reading, node }];
    };
    this.#lanes = Object.fromEntries([
      lane("value", "Value"),
      lane("bits", "Bits", "What each row cost to encode, given the rows before it"),
      lane("score", "Score", "The row was rarer than about 1 in 2^score"),
      lane("total", "Running total", "−log₂ gⁿ: the bits of all the rows so far"),
    ]);
    const attributes = {
      tabindex: 0,
      role: "group",
      "aria-label": "Charts. The arrow keys step through the rows.",
      onkeydown: (event) => this.#onKey(event),
      ondblclick: zoomOut,
    };
    const foot = el(
      "footer.hint",
      {},
      this.#place,
      el("span.wide-only", {}, "Drag to zoom; Escape or a double click zooms out"),
    );
    const [first, ...others] = Object.values(this.#lanes).map(({ node }) => node);
    this.node = el("div.timeline", attributes, first, this.#ahead, others, foot);
  }

  /** `row` is the one that is read out while the cursor is elsewhere; by default the last. */
  show(history, { field, type, incidents, row, forecast, changes = [] }) {
    const { first_row: firstRow, bits, score, total_bits: total, severity } = history;
    const filled = (values) => (Array.isArray(values) ? values : bits.map(() => null));
    const [stamps, column] = [history.timestamps, history.columns[field]].map(filled);
    const times = usableTimes(stamps);
    const x = times ?? bits.map((_, at) => firstRow + at);
    const [observed, expected, low, high] = ["observed", "expected", "low", "high"].map((name) =>
      filled(history.fields[field]?.[name]),
    );
    const labels = type === "category" ? commonestLabels(column) : null;
    const isNumber = NUMBER_TYPES.includes(type);
    const blamed = severity.map((kind, at) =>
      kind && isRarest(history.fields, field, at) ? kind : null,
    );
    // Dates with no time of day would fall on the day before in half of the world.
    const zone = stamps.every((time) => time % DAY === 0) ? "UTC" : timeZone();
    const chosen = x[row - firstRow] === undefined ? null : row - firstRow;
    const fan = fanAfter(x.at(-1), Boolean(times), forecast);
    if (chosen !== this.#view?.chosen) this.#cursor = null;
    this.#view = { firstRow, x, stamps, column, observed, expected, low, high, bits, score, total };
    Object.assign(this.#view, { labels, isNumber, severity, blamed, incidents, zone });
    Object.assign(this.#view, { chosen, fan, changes, isTimed: Boolean(times) });

    const draw = (name, kind, data, options) =>
      this.#lanes[name].chart.show(`${kind} ${Boolean(times)} ${zone}`, [x, ...data], () =>
        this.#options(name, options),
      );
    const { value } = this.#lanes;
    value.node.hidden = !isNumber && !labels;
    update(value.heading, type === "counter" ? `${field} (rate)` : field);
    if (labels) {
      const level = (label) => (labels.includes(label) ? labels.indexOf(label) : labels.length - 1);
      draw(
        "value",
        "labels",
        [column.map((label) => (label === null ? null : level(label)))],
        labelOptions(() => this.#view.labels),
      );
    } else if (isNumber) {
      const range = (plot) => rangeWithFan(plot, this.#view.fan);
      draw("value", "numbers", [observed, low, high].map(drawable), { ...bandOptions(), range });
    }
    const fromZero = (_plot, _least, most) => [0, Math.max(most ?? 0, 10) * 1.1];
    const fitted = (_plot, least, most) => padded(least, most);
    const area = (name) =>
      line(name, { width: 1, fill: paint(`${name}-fill`), fillTo: (plot) => plot.scales.y.min });
    draw("bits", "", [bits], { series: [area("bits")], range: fitted });
    draw("score", "", [score], { series: [area("score")], range: fromZero });
    draw("total", "", [total], { series: [line("dim")], range: fitted });
    this.#read();
    this.#readFan();
  }

  #options(name, { series, bands, range, yAxis }) {
    const { isTimed, zone } = this.#view;
    const xLabels = name === "total" ? { size: isTimed ? 36 : 24 } : { size: 6, values: () => [] };
    const xRange = () => {
      const { x, fan } = this.#view;
      return [x[0], Math.max((fan?.x ?? x).at(-1), x[0] + (isTimed ? 0 : FEWEST_ROWS_SPANNED))];
    };
    return {
      padding: [6, 16, 0, 0],
      tzDate: inZone(zone),
      scales: { x: { time: isTimed, range: xRange }, y: { range } },
      axes: [
        isTimed ? timeAxis(xLabels) : numberAxis("x", xLabels),
        yAxis ?? numberAxis("y", { size: Y_AXIS_WIDTH }),
      ],
      series: [{}, ...series],
      bands,
      ...dragging((...span) => this.#zoom(...span), { sync: { key: "timeline" } }),
      hooks: {
        drawAxes: [(plot) => this.#drawBehind(plot, name)],
        draw: [
          (plot) =>
            markRows(plot, { value: this.#view.blamed, score: this.#view.severity }[name] ?? []),
        ],
        setCursor: [
          (plot) => name === "bits" && this.#read(plot.cursor.left >= 0 ? plot.cursor.idx : null),
        ],
      },
    };
  }

  #drawBehind(plot, name) {
    const view = this.#view;
    shadeIncidents(plot, view);
    if (view.chosen !== null) rule(plot, view.x[view.chosen], "dim");
    if (name !== "value") return;
    drawChanges(plot, view);
    if (view.fan) drawFan(plot, view.fan);
  }

  /** Say what stands in the row under the cursor, or else in the chosen one, or the last. */
  #read(cursor = this.#cursor) {
    const view = this.#view;
    this.#cursor = cursor;
    const at = Math.min(cursor ?? view.chosen ?? Infinity, view.x.length - 1);
    const digits = digitsFor(view.low[at], view.high[at]);
    const [expected, low, high] = [view.expected, view.low, view.high].map((values) =>
      figure(values[at], digits),
    );
    const band = view.expected[at] !== null && [
      el("span.swatch"),
      `expected ${expected} (${low} to ${high})`,
    ];
    const value = view.isNumber
      ? figure(view.observed[at], Math.max(digits, 6))
      : shorten(String(view.column[at] ?? "–"), 60);
    update(this.#lanes.value.reading, strong(value), band);
    update(this.#lanes.bits.reading, strong(fixed(view.bits[at])));
    update(this.#lanes.score.reading, strong(fixed(view.score[at])), view.severity[at]);
    update(this.#lanes.total.reading, strong(count(view.total[at])), "bits");
    const time = view.stamps[at] !== null && ` · ${moment(view.stamps[at], view.zone)}`;
    update(this.#place, `Row ${count(view.firstRow + at)}`, time);
  }

  #readFan() {
    const { fan, isTimed, zone } = this.#view;
    this.#ahead.hidden = !fan;
    if (!fan) return;
    const [x, low, median, high] = [fan.x, fan.low, fan.median, fan.high].map((all) => all.at(-1));
    const say = (number) => figure(number, digitsFor(low, high));
    const when = isTimed ? `for ${moment(x, zone)}` : `${count(fan.x.length)} rows ahead`;
    const text = `Forecast ${when}: ${say(median)} (80% within ${say(low)} to ${say(high)})`;
    update(this.#ahead, el("span.swatch.fan"), text);
  }

  #zoom(plot, ...pixels) {
    const [from, to] = pixels.map((pixel) => this.#view.firstRow + plot.posToIdx(pixel));
    if (to > from) location.hash = this.#addressOf({ from, to, row: null });
  }

  #onKey(event) {
    const last = this.#view.x.length - 1;
    const [here, step] = [this.#cursor ?? this.#view.chosen ?? last, event.shiftKey ? 10 : 1];
    const target = { ArrowLeft: here - step, ArrowRight: here + step, Home: 0, End: last }[
      event.key
    ];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const at = Math.min(Math.max(target, 0), last);
    for (const { plot } of Object.values(this.#lanes).map(({ chart }) => chart)) {
      plot?.setCursor({ left: plot.valToPos(this.#view.x[at], "x"), top: 0 }, false);
    }
    this.#read(at);
  }
}
