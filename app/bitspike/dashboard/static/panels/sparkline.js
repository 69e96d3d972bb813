// Each listed stream's latest rows, at a glance.

import { request } from "../api.js";
import { svg } from "../dom.js";

const [WIDTH, HEIGHT, MARGIN] = [160, 30, 3];
const ROWS = 100;
const FRESH_MILLISECONDS = 4000;

/** A lone number is drawn as it is, and anything else by what its rows cost. */
function draw({ field, values: given, severity }) {
  const values = given.map((value) => value && value / 2);
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const points = values.flatMap((value, row) => {
    const height = high > low ? (value - low) / (high - low) : 0.5;
    const x = MARGIN + ((WIDTH - 2 * MARGIN) * row) / Math.max(values.length - 1, 1);
    return value === null
      ? []
      : [[x, HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * height, severity[row]]];
  });
  return svg(
    "svg",
    { class: "sparkline", width: WIDTH, height: HEIGHT },
    svg("title", {}, field ? "Values" : "Bits for each row"),
    svg("polyline", {
      points: points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" "),
    }),
    points.map(([cx, cy, kind]) => kind && svg("circle", { cx, cy, r: 2.2, class: kind })),
  );
}

export class Sparklines {
  #drawn = new Map();

  of(name) {
    return (
      this.#drawn.get(name)?.picture.cloneNode(true) ?? svg("svg", { width: WIDTH, height: HEIGHT })
    );
  }

  /** Only of the streams that have moved on. Whether there were any. */
  async load(streams, signal) {
    const listed = new Set(streams.map((stream) => stream.name));
    this.#drawn = new Map([...this.#drawn].filter(([name]) => listed.has(name)));
    const due = streams.filter(({ name, n }) => {
      const known = this.#drawn.get(name);
      return known?.n !== n && !(performance.now() - known?.at < FRESH_MILLISECONDS);
    });
    if (!due.length || matchMedia("(max-width: 860px)").matches) return false;
    const json = { lines: due.map(({ name }) => ({ stream: name })), rows: ROWS };
    const { lines } = await request("v1/charts", {}, { method: "POST", json, signal });
    due.forEach(({ name, n }, at) => {
      if (lines[at]) this.#drawn.set(name, { n, at: performance.now(), picture: draw(lines[at]) });
    });
    return true;
  }
}
