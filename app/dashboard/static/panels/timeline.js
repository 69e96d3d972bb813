// A stream's rows on one time axis: a field in its expected band, then bits, score and total.

import { addressWith } from "../address.js";
import { el, update } from "../dom.js";
import { count, figure, fixed, moment, shorten } from "../format.js";
import { colour } from "../theme.js";
import { Chart, axis, numberAxis, padded, paint } from "./chart.js";

const Y_AXIS_WIDTH = 64;
const MOST_LABELS = 7;
const LARGEST_DRAWN = 1e300;
// Each is the step in seconds, the tick's format, then a second line for a new year, month or day.
const TIME_TICKS = [
  [365 * 86400, "{YYYY}", null, null, null],
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null],
  [86400, "{D} {MMM}", "\n{YYYY}", null, null],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}"],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}"],
  [0.001, "{mm}:{ss}.{fff}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}"],
].map((formats) => [...formats, null, null, null, 1]);

const drawable = (values) =>
  values.map((value) => value && Math.min(Math.max(value, -LARGEST_DRAWN), LARGEST_DRAWN));
const sortedKnown = (values) => Float64Array.from(values.filter((value) => value !== null)).sort();

/** Times, unless some are missing or run well backwards. A clock change is flattened. */
function usableTimes(times) {
  if (!times || times.includes(null) || !(times.at(-1) - times[0] > 0.01)) return null;
  let latest = -Infinity;
  const rising = times.map((time) => (latest = Math.max(latest, time)));
  const slack = (latest - times[0]) / 100;
  return rising.every((time, row) => time - times[row] <= slack) ? rising : null;
}

/** A stream's first bands are vast, so the scale is set by the values and the usual band. */
function valueRange({ data: [, values, ...band] }) {
  const [known, lows, highs] = [values, ...band].map(sortedKnown);
  const usual = (sorted, share) => sorted[Math.floor(share * sorted.length)] ?? known[0];
  return padded(Math.min(known[0], usual(lows, 0.1)), Math.max(known.at(-1), usual(highs, 0.9)));
}

function commonestLabels(column) {
  const counts = new Map();
  for (const label of column) if (label !== null) counts.set(label, (counts.get(label) ?? 0) + 1);
  const ranked = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const shown = ranked.slice(0, MOST_LABELS).sort();
  return ranked.length > shown.length ? [...shown, "(others)"] : shown;
}

const line = (name, more) => ({ stroke: paint(name), width: 1.25, spanGaps: true, points: { show: false }, ...more });

export class Timeline {
  #lanes;
  #view = null;
  #cursor = null;
  #place = el("span");

  constructor(signal) {
    const lane = (name, title, hint) => {
      const [chart, heading, reading] = [new Chart(signal), el("h2", { title: hint }, title), el("p.reading")];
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
    const foot = el("footer.hint", {}, this.#place, el("span.wide-only", {}, "Drag to zoom; double-click to zoom out"));
    this.node = el("div.timeline", attributes, Object.values(this.#lanes).map(({ node }) => node), foot);
  }

  /** Draw the rows from `start` up to `stop`, which count within `history`. */
  show(history, [start, stop], field, type, incidents) {
    const cut = (values) => values?.slice(start, stop) ?? Array(stop - start).fill(null);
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
    const stamps = cut(history.timestamps);
    this.#view = { firstRow, x, stamps, column, observed, expected, low, high, bits, score, total };
    Object.assign(this.#view, { labels, isNumber, severity, incidents });

    const draw = (name, kind, data, options) =>
      this.#lanes[name].chart.show(`${kind} ${Boolean(times)}`, [x, ...data], () =>
        this.#options(name, Boolean(times), options),
      );
    const { value } = this.#lanes;
    value.node.hidden = !isNumber && !labels;
    update(value.heading, type === "counter" ? `${field} (rate)` : field);
    if (labels) {
      const level = (label) => (labels.includes(label) ? labels.indexOf(label) : labels.length - 1);
      draw("value", "labels", [column.map((label) => (label === null ? null : level(label)))], this.#labelOptions());
    } else if (isNumber) {
      const edge = line("band", { width: 0 });
      draw("value", "numbers", [observed, low, high].map(drawable), {
        series: [line("accent"), edge, edge],
        bands: [{ series: [3, 2], fill: paint("band") }],
        range: valueRange,
      });
    }
    const fromZero = (_plot, least, most) => [Math.min(least ?? 0, 0), Math.max(most ?? 0, 1) * 1.08];
    const area = (name) => line(name, { width: 1, fill: paint(`${name}-fill`), fillTo: 0 });
    draw("bits", "", [bits], { series: [area("bits")], range: fromZero });
    draw("score", "", [score], { series: [area("score")], range: fromZero });
    draw("total", "", [total], { series: [line("dim")], range: (_plot, ...ends) => padded(...ends) });
    this.#read();
  }

  #labelOptions() {
    const labels = () => this.#view.labels;
    const points = { show: true, size: 4, width: 0, fill: paint("accent") };
    return {
      series: [line("accent", { paths: () => null, points })],
      range: () => [-0.6, labels().length - 0.4],
      yAxis: axis({
        size: Y_AXIS_WIDTH,
        splits: () => labels().map((_, level) => level),
        values: () => labels().map((label) => shorten(String(label), 9)),
      }),
    };
  }

  #options(name, timed, { series, bands, range, yAxis }) {
    const xLabels = name === "total" ? { size: timed ? 36 : 24 } : { size: 6, values: () => [] };
    const xAxis = timed ? axis({ space: 90, values: TIME_TICKS, ...xLabels }) : numberAxis("x", xLabels);
    const drag = { x: true, y: false, setScale: false, dist: 8 };
    return {
      padding: [6, 16, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      scales: {
        x: { time: timed, range: (_plot, first, last) => (first < last ? [first, last] : [first - 1, last + 1]) },
        y: { range },
      },
      axes: [xAxis, yAxis ?? numberAxis("y", { size: Y_AXIS_WIDTH })],
      series: [{}, ...series],
      bands,
      cursor: { y: false, drag, points: { show: false }, sync: { key: "timeline" } },
      hooks: {
        drawAxes: [(plot) => this.#shadeIncidents(plot)],
        draw: [(plot) => ["value", "score"].includes(name) && this.#markSevereRows(plot)],
        setCursor: [(plot) => name === "bits" && this.#read(plot.cursor.idx)],
        setSelect: [(plot) => this.#zoom(plot)],
      },
    };
  }

  #shadeIncidents(plot) {
    const { x, firstRow, incidents } = this.#view;
    const pixel = (row) => plot.valToPos(x[Math.min(Math.max(row - firstRow, 0), x.length - 1)], "x", true);
    for (const { opened_row: opened, resolved_row: resolved, severity } of incidents) {
      if (opened >= firstRow + x.length || (resolved ?? Infinity) < firstRow) continue;
      const width = Math.max(pixel(resolved ?? Infinity) - pixel(opened), 2 * devicePixelRatio);
      plot.ctx.save();
      plot.ctx.fillStyle = colour(`${severity}-fill`);
      plot.ctx.fillRect(pixel(opened), plot.bbox.top, width, plot.bbox.height);
      plot.ctx.restore();
    }
  }

  #markSevereRows(plot) {
    const { ctx, data } = plot;
    const colours = { warning: colour("warning"), critical: colour("critical") };
    ctx.save();
    this.#view.severity.forEach((severity, at) => {
      if (!severity || data[1][at] == null) return;
      const [x, y] = [plot.valToPos(data[0][at], "x", true), plot.valToPos(data[1][at], "y", true)];
      ctx.fillStyle = colours[severity];
      ctx.beginPath();
      ctx.arc(x, y, 2.6 * devicePixelRatio, 0, 2 * Math.PI);
      ctx.fill();
    });
    ctx.restore();
  }

  /** Say what stands in the row under the cursor, or else in the last one. */
  #read(cursor = this.#cursor) {
    const view = this.#view;
    this.#cursor = cursor;
    const at = Math.min(cursor ?? Infinity, view.x.length - 1);
    const strong = (text) => el("strong", {}, text);
    const range = `${figure(view.low[at])} to ${figure(view.high[at])}`;
    const band = view.expected[at] !== null && [el("span.swatch"), `expected ${figure(view.expected[at])} (${range})`];
    const value = view.isNumber ? figure(view.observed[at], 6) : shorten(String(view.column[at] ?? "–"), 60);
    update(this.#lanes.value.reading, strong(value), band);
    update(this.#lanes.bits.reading, strong(fixed(view.bits[at])));
    update(this.#lanes.score.reading, strong(fixed(view.score[at])), view.severity[at]);
    update(this.#lanes.total.reading, strong(count(view.total[at])), "bits");
    const time = view.stamps[at] !== null && ` · ${moment(view.stamps[at])} UTC`;
    update(this.#place, `Row ${count(view.firstRow + at)}`, time);
  }

  #zoom(plot) {
    const { left, width } = plot.select;
    const [from, to] = [left, left + width].map((pixel) => this.#view.firstRow + plot.posToIdx(pixel));
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width > 0 && to > from) location.hash = addressWith({ from, to, row: null });
  }

  #onKey(event) {
    if (event.key === "Escape") return unzoom();
    const last = this.#view.x.length - 1;
    const [here, step] = [this.#cursor ?? last, event.shiftKey ? 10 : 1];
    const target = { ArrowLeft: here - step, ArrowRight: here + step, Home: 0, End: last }[event.key];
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
