// How rows are put on charts.

import { shorten } from "../format.js";
import { colour } from "../theme.js";
import { axis, padded, paint } from "./chart.js";

export const Y_AXIS_WIDTH = 64;
const MOST_LABELS = 7;
const MOST_ROWS_WITH_DOTS = 40;
const LARGEST_DRAWN = 1e300;

export const drawable = (values) =>
  values.map((value) => value && Math.min(Math.max(value, -LARGEST_DRAWN), LARGEST_DRAWN));
const sortedKnown = (values) => Float64Array.from(values.filter((value) => value !== null)).sort();

/** Times, unless some are missing or run well backwards. A clock change is flattened. */
export function usableTimes(times) {
  if (!times || times.includes(null) || !(times.at(-1) - times[0] > 0.01)) return null;
  let latest = -Infinity;
  const rising = times.map((time) => (latest = Math.max(latest, time)));
  const slack = (latest - times[0]) / 100;
  return rising.every((time, row) => time - times[row] <= slack) ? rising : null;
}

/** A stream's first bands are vast, so the scale is set by the values and the usual band. */
export function valueRange({ data: [, values, ...band] }, alsoShown = []) {
  const [known, lows, highs] = [values.concat(drawable(alsoShown)), ...band].map(sortedKnown);
  const usual = (sorted, share) => sorted[Math.floor(share * sorted.length)] ?? known[0];
  return padded(Math.min(known[0], usual(lows, 0.1)), Math.max(known.at(-1), usual(highs, 0.9)));
}

export function commonestLabels(column) {
  const counts = new Map();
  for (const label of column) if (label !== null) counts.set(label, (counts.get(label) ?? 0) + 1);
  const ranked = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const shown = ranked.slice(0, MOST_LABELS).sort();
  return ranked.length > shown.length ? [...shown, "(others)"] : shown;
}

export function isRarest(fields, field, row) {
  const own = fields[field]?.score?.[row];
  return Object.values(fields).every(({ score }) => score[row] <= own);
}

export function markRows(plot, severities, radius = 2.6) {
  const { ctx, data } = plot;
  const colours = { warning: colour("warning-mark"), critical: colour("critical") };
  ctx.save();
  severities.forEach((severity, at) => {
    if (!severity || data[1][at] == null) return;
    const [x, y] = [plot.valToPos(data[0][at], "x", true), plot.valToPos(data[1][at], "y", true)];
    ctx.fillStyle = colours[severity];
    ctx.beginPath();
    ctx.arc(x, y, radius * devicePixelRatio, 0, 2 * Math.PI);
    ctx.fill();
  });
  ctx.restore();
}

const isSparse = (plot) => plot.data[0].length <= MOST_ROWS_WITH_DOTS;
export const line = (name, more) => ({
  stroke: paint(name),
  width: 1.25,
  spanGaps: true,
  points: { show: isSparse, size: 6, fill: paint(name) },
  ...more,
});

/** For data that are values, and then the low and high edges of their band. */
export function bandOptions(name = "accent") {
  const edge = line("band", { width: 0, points: { show: false } });
  return { series: [line(name), edge, edge], bands: [{ series: [3, 2], fill: paint("band") }] };
}

/** Draw within the plot's area. `draw` is given the canvas's context. */
export function onCanvas({ ctx, bbox }, draw) {
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.beginPath();
  ctx.lineWidth = devicePixelRatio;
  draw(ctx);
  ctx.restore();
}

/** Add points to the canvas's path, leaving out missing values. */
export function trace(plot, x, values) {
  drawable(values).forEach((value, at) => {
    if (value !== null)
      plot.ctx.lineTo(plot.valToPos(x[at], "x", true), plot.valToPos(value, "y", true));
  });
}

/** Shade from one x to another, which may be infinite. */
export function shade(plot, from, to, name) {
  const { min, max } = plot.scales.x;
  if (from > max || to < min) return;
  const [left, right] = [Math.max(from, min), Math.min(to, max)].map((x) =>
    plot.valToPos(x, "x", true),
  );
  onCanvas(plot, (ctx) => {
    ctx.fillStyle = colour(name);
    ctx.fillRect(
      left,
      plot.bbox.top,
      Math.max(right - left, 2 * devicePixelRatio),
      plot.bbox.height,
    );
  });
}

/** An upright line at an x. */
export function rule(plot, x, name, dashes = []) {
  onCanvas(plot, (ctx) => {
    const left = plot.valToPos(x, "x", true);
    ctx.strokeStyle = colour(name);
    ctx.setLineDash(dashes.map((length) => length * devicePixelRatio));
    ctx.moveTo(left, plot.bbox.top);
    ctx.lineTo(left, plot.bbox.top + plot.bbox.height);
    ctx.stroke();
  });
}

/** `labels` gives the current ones, which change as rows arrive. */
export function labelOptions(labels) {
  // Each label stands just above its dots, where there is room for a long one.
  const lift = (plot) => (10 * devicePixelRatio * labels().length) / plot.bbox.height;
  const points = { show: true, size: 4, width: 0, fill: paint("accent") };
  return {
    series: [line("accent", { paths: () => null, points })],
    range: () => [-0.3, labels().length - 0.3],
    yAxis: axis({
      size: Y_AXIS_WIDTH,
      grid: { show: false },
      align: 1,
      gap: -4,
      splits: (plot) => labels().map((_, level) => level + lift(plot)),
      values: () => labels().map((label) => shorten(String(label), 40)),
    }),
  };
}

export function shadeIncidents(plot, { x, firstRow, incidents }) {
  const place = (row) => x[Math.min(Math.max(row - firstRow, 0), x.length - 1)];
  for (const { opened_row: opened, resolved_row: resolved, severity } of incidents) {
    if (opened >= firstRow + x.length || (resolved ?? Infinity) < firstRow) continue;
    shade(plot, place(opened), place(resolved ?? Infinity), `${severity}-fill`);
  }
}
