// A stream's rows on one time axis: a field in its expected band, then bits, score and total.

import { addressWith } from "../address.js";
import { el, update } from "../dom.js";
import { count, figure, fixed, moment, shorten } from "../format.js";
import { Chart, axis, numberAxis, padded, paint } from "./chart.js";
import {
  TIME_TICKS,
  Y_AXIS_WIDTH,
  commonestLabels,
  drawable,
  isRarest,
  labelOptions,
  line,
  markRows,
  shadeIncidents,
  usableTimes,
  valueRange,
} from "./drawing.js";

const FEWEST_ROWS_SPANNED = 12;

export class Timeline {
  #lanes;
  #view = null;
  #cursor = null;
  #place = el("span");

  constructor(signal) {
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
      ondblclick: unzoom,
    };
    const foot = el(
      "footer.hint",
      {},
      this.#place,
      el("span.wide-only", {}, "Drag to zoom; double-click to zoom out"),
    );
    this.node = el(
      "div.timeline",
      attributes,
      Object.values(this.#lanes).map(({ node }) => node),
      foot,
    );
  }

  /** Draw the rows from `start` up to `stop`, which count within `history`. */
  show(history, [start, stop], field, type, incidents) {
    const cut = (values) =>
      Array.isArray(values) ? values.slice(start, stop) : Array(stop - start).fill(null);
    const firstRow = history.first_row + start;
    const times = usableTimes(cut(history.timestamps));
    const x = times ?? Array.from({ length: stop - start }, (_, at) => firstRow + at);
    const column = cut(history.columns[field]);
    const [observed, expected, low, high] = ["observed", "expected", "low", "high"].map((name) =>
      cut(history.fields[field]?.[name]),
    );
    const [bits, score, total] = [history.bits, history.score, history.total_bits].map(cut);
    const labels = type === "category" ? commonestLabels(column) : null;
    const isNumber = ["real", "integer", "counter"].includes(type);
    const severity = cut(history.severity);
    const blamed = severity.map((kind, at) =>
      kind && isRarest(history.fields, field, start + at) ? kind : null,
    );
    const stamps = cut(history.timestamps);
    this.#view = { firstRow, x, stamps, column, observed, expected, low, high, bits, score, total };
    Object.assign(this.#view, { labels, isNumber, severity, blamed, incidents });

    const draw = (name, kind, data, options) =>
      this.#lanes[name].chart.show(`${kind} ${Boolean(times)}`, [x, ...data], () =>
        this.#options(name, Boolean(times), options),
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
      const edge = line("band", { width: 0, points: { show: false } });
      draw("value", "numbers", [observed, low, high].map(drawable), {
        series: [line("accent"), edge, edge],
        bands: [{ series: [3, 2], fill: paint("band") }],
        range: valueRange,
      });
    }
    const fromZero = (_plot, _least, most) => [0, Math.max(most ?? 0, 10) * 1.1];
    const fitted = (_plot, least, most) => padded(least, most);
    const area = (name) =>
      line(name, { width: 1, fill: paint(`${name}-fill`), fillTo: (plot) => plot.scales.y.min });
    draw("bits", "", [bits], { series: [area("bits")], range: fitted });
    draw("score", "", [score], { series: [area("score")], range: fromZero });
    draw("total", "", [total], { series: [line("dim")], range: fitted });
    this.#read();
  }

  #options(name, timed, { series, bands, range, yAxis }) {
    const xLabels = name === "total" ? { size: timed ? 36 : 24 } : { size: 6, values: () => [] };
    const xAxis = timed
      ? axis({ space: 90, values: TIME_TICKS, ...xLabels })
      : numberAxis("x", xLabels);
    const drag = { x: true, y: false, setScale: false, dist: 8 };
    return {
      padding: [6, 16, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      scales: {
        x: {
          time: timed,
          range: ({ data: [x] }) => [
            x[0],
            Math.max(x.at(-1), x[0] + (timed ? 0 : FEWEST_ROWS_SPANNED)),
          ],
        },
        y: { range },
      },
      axes: [xAxis, yAxis ?? numberAxis("y", { size: Y_AXIS_WIDTH })],
      series: [{}, ...series],
      bands,
      cursor: { y: false, drag, points: { show: false }, sync: { key: "timeline" } },
      hooks: {
        drawAxes: [(plot) => shadeIncidents(plot, this.#view)],
        draw: [
          (plot) =>
            markRows(plot, { value: this.#view.blamed, score: this.#view.severity }[name] ?? []),
        ],
        setCursor: [(plot) => name === "bits" && this.#read(plot.cursor.idx)],
        setSelect: [(plot) => this.#zoom(plot)],
      },
    };
  }

  /** Say what stands in the row under the cursor, or else in the last one. */
  #read(cursor = this.#cursor) {
    const view = this.#view;
    this.#cursor = cursor;
    const at = Math.min(cursor ?? Infinity, view.x.length - 1);
    const strong = (text) => el("strong", {}, text);
    const range = `${figure(view.low[at])} to ${figure(view.high[at])}`;
    const band = view.expected[at] !== null && [
      el("span.swatch"),
      `expected ${figure(view.expected[at])} (${range})`,
    ];
    const value = view.isNumber
      ? figure(view.observed[at], 6)
      : shorten(String(view.column[at] ?? "–"), 60);
    update(this.#lanes.value.reading, strong(value), band);
    update(this.#lanes.bits.reading, strong(fixed(view.bits[at])));
    update(this.#lanes.score.reading, strong(fixed(view.score[at])), view.severity[at]);
    update(this.#lanes.total.reading, strong(count(view.total[at])), "bits");
    const time = view.stamps[at] !== null && ` · ${moment(view.stamps[at])} UTC`;
    update(this.#place, `Row ${count(view.firstRow + at)}`, time);
  }

  #zoom(plot) {
    const { left, width } = plot.select;
    const [from, to] = [left, left + width].map(
      (pixel) => this.#view.firstRow + plot.posToIdx(pixel),
    );
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width > 0 && to > from) location.hash = addressWith({ from, to, row: null });
  }

  #onKey(event) {
    if (event.key === "Escape") return unzoom();
    const last = this.#view.x.length - 1;
    const [here, step] = [this.#cursor ?? last, event.shiftKey ? 10 : 1];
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

function unzoom() {
  location.hash = addressWith({ from: null, to: null, row: null });
}
