// Each listed stream's latest rows, at a glance.

import { request, streamPath } from "../api.js";
import { svg } from "../dom.js";

const [WIDTH, HEIGHT, MARGIN] = [160, 30, 3];
const ROWS = 100;
const FRESH_MILLISECONDS = 4000;

/** A lone number is drawn as it is, and anything else by what its rows cost. */
function draw({ fields, bits, severity }) {
  const [first, ...others] = Object.values(fields);
  const lone = !others.length && first?.observed.some((value) => value !== null);
  const values = (lone ? first.observed : bits).map((value) => value && value / 2);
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
    svg("title", {}, lone ? "Values" : "Bits for each row"),
    svg("polyline", {
      points: points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" "),
    }),
    points.map(([cx, cy, kind]) => kind && svg("circle", { cx, cy, r: 2.2, class: kind })),
  );
}

export class Sparklines {
  #drawn = new Map();
  #signal;
  #latest;
  #busy = false;

  constructor(signal) {
    this.#signal = signal;
  }

  of(name) {
    return (
      this.#drawn.get(name)?.picture.cloneNode(true) ?? svg("svg", { width: WIDTH, height: HEIGHT })
    );
  }

  /** One request at a time, and only for streams that have moved on. */
  async load(streams, onDrawn) {
    this.#latest = onDrawn;
    if (this.#busy || matchMedia("(max-width: 860px)").matches) return;
    this.#busy = true;
    const listed = new Set(streams.map((stream) => stream.name));
    this.#drawn = new Map([...this.#drawn].filter(([name]) => listed.has(name)));
    for (const { name, n } of streams) {
      const known = this.#drawn.get(name);
      if (known?.n === n || performance.now() - known?.at < FRESH_MILLISECONDS) continue;
      const options = { signal: this.#signal };
      // The listing reports a lost server; a stream may also have just been deleted.
      const history = await request(streamPath(name, "/history"), { limit: ROWS }, options).catch(
        () => null,
      );
      if (history) this.#drawn.set(name, { n, at: performance.now(), picture: draw(history) });
    }
    this.#busy = false;
    this.#latest();
  }
}
