// One uPlot chart that follows its box's size and the theme.

import { el } from "../dom.js";
import { tick } from "../format.js";
import { colour } from "../theme.js";
import { timeZone } from "../time.js";

const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;
const TICK_SPACE = { x: 52, y: 24 };
const LEAST_DRAG = 8;
// Each is the step in seconds, the tick's format, then a second line for a new year, month or day.
const TIME_TICKS = [
  [365 * 86400, "{YYYY}", null, null, null],
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null],
  [86400, "{D} {MMM}", "\n{YYYY}", null, null],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}"],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}"],
  [0.001, "{mm}:{ss}.{fff}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}"],
].map((formats) => [...formats, null, null, null, 1]);
// uPlot's own steps go from one minute to five, which can leave a narrow chart with no label.
const TIME_STEPS = [
  [0.001, [1, 2, 5, 10, 20, 50, 100, 200, 500]],
  [1, [1, 2, 5, 10, 15, 30]],
  [60, [1, 2, 5, 10, 15, 30]],
  [3600, [1, 2, 3, 6, 12]],
  [86400, [1, 2, 4, 7, 15, 30, 60, 90, 180]],
  [365 * 86400, [1, 2, 5, 10, 25, 50, 100]],
].flatMap(([unit, counts]) => counts.map((count) => count * unit));

export const paint = (name) => () => colour(name);

function roundTicks(low, high, most) {
  const rough = (high / 2 - low / 2) / (most / 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((size) => size * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: most + 3 }, (_, at) => (first + at) * step + 0).filter(
    (x) => x <= high,
  );
}

export function axis(options) {
  const grid = { stroke: paint("grid"), width: 1 };
  return { font: FONT, stroke: paint("dim"), grid, ticks: { show: false }, ...options };
}

/** uPlot's own ticks fail on vast numbers, so these are counted out. `incrs` only keeps it from dropping the axis. */
export function numberAxis(side, options) {
  const room = (plot) => (side === "x" ? plot.bbox.width : plot.bbox.height) / devicePixelRatio;
  const mostTicks = (plot) => Math.min(Math.max(Math.floor(room(plot) / TICK_SPACE[side]), 4), 12);
  return axis({
    incrs: (_plot, _axis, low, high) => [Math.max(high - low, 5)],
    space: 1,
    splits: (plot, _axis, low, high) => roundTicks(low, high, mostTicks(plot)),
    values: (_plot, ticks) =>
      ticks.map((x) => tick(x, ticks[1] - ticks[0] || Math.abs(x) / 100 || 1)),
    ...options,
  });
}

export function timeAxis(options) {
  const space = (_plot, _axis, _low, _high, width) => Math.min(90, width / 4.5);
  return axis({ space, incrs: TIME_STEPS, size: 36, values: TIME_TICKS, ...options });
}

export const inZone =
  (zone = timeZone()) =>
  (seconds) =>
    uPlot.tzDate(new Date(seconds * 1000), zone === "UTC" ? "Etc/UTC" : zone);

/** Options for a chart on which a span is chosen by dragging, with a mouse or a finger. */
export function dragging(onChosen, cursor = {}) {
  function setSelect(plot) {
    const { left, width } = plot.select;
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width >= LEAST_DRAG) onChosen(plot, left, left + width);
  }
  function ready(plot) {
    let start;
    const place = ({ touches }) => {
      const { left, width } = plot.over.getBoundingClientRect();
      return Math.min(Math.max(touches[0].clientX - left, 0), width);
    };
    const stretch = (event) => {
      const [left, right] = [start, place(event)].sort((a, b) => a - b);
      plot.setSelect({ left, width: right - left, top: 0, height: plot.over.clientHeight }, false);
    };
    const on = (name, listener) => plot.over.addEventListener(name, listener, { passive: true });
    on("touchstart", (event) => (start = place(event)));
    on("touchmove", (event) => start !== null && stretch(event));
    on("touchend", () => start !== null && setSelect(plot));
    // The browser has taken the gesture for scrolling.
    on("pointercancel", () => {
      start = null;
      plot.setSelect({ width: 0, height: 0 }, false);
    });
  }
  const drag = { x: true, y: false, setScale: false, dist: LEAST_DRAG };
  return {
    cursor: { y: false, drag, points: { show: false }, ...cursor },
    plugins: [{ hooks: { setSelect, ready } }],
  };
}

export function padded(low, high) {
  if (!(low <= high)) return [0, 1];
  const spread = high * 0.06 - low * 0.06;
  const margin = spread > Math.abs(high) * 1e-12 ? spread : Math.abs(high) * 0.1 || 1;
  return [low - margin, high + margin];
}

export class Chart {
  node = el("div.chart");
  plot = null;
  #kind = null;

  constructor(signal) {
    const sizes = new ResizeObserver(() => this.plot?.setSize(this.#size()));
    sizes.observe(this.node);
    addEventListener("themechange", () => this.plot?.redraw(false, true), { signal });
    signal.addEventListener("abort", () => {
      sizes.disconnect();
      this.plot?.destroy();
    });
  }

  #size() {
    return {
      width: Math.max(this.node.clientWidth, 120),
      height: Math.max(this.node.clientHeight, 60),
    };
  }

  /** The options are made anew only when the kind of chart changes. */
  show(kind, data, makeOptions) {
    if (kind === this.#kind) return this.plot.setData(data);
    this.node.hidden = false;
    this.plot?.destroy();
    this.#kind = kind;
    this.plot = new uPlot(
      { ...this.#size(), legend: { show: false }, ...makeOptions() },
      data,
      this.node,
    );
  }
}
