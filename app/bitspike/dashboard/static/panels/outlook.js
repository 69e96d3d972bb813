// A field's forecast, drawn as a fan after its rows, and the points at which it changed.

import { addressWith } from "../address.js";
import { nullIf, request, streamPath } from "../api.js";
import { el } from "../dom.js";
import { count } from "../format.js";
import { colour } from "../theme.js";
import { clock } from "../time.js";
import { onCanvas, rule, trace, valueRange } from "./drawing.js";

const LEVELS = [0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975];
const MEDIAN = 3;
const FEWEST_VALUES = 8;
const MOST_STEPS = 2000;

/** `values` are those shown, and the forecast reaches a quarter as far ahead. */
export async function readOutlook(name, { field, values, isForecast }, signal) {
  const get = (route, query) =>
    request(streamPath(name, route), { field, ...query }, { signal }).catch(nullIf(404, 422));
  const steps = Math.min(Math.ceil(values.length / 4), MOST_STEPS);
  const isEnough = values.filter((value) => value !== null).length >= FEWEST_VALUES;
  const [forecast, found] = await Promise.all([
    isForecast && isEnough ? get("/forecast", { steps, quantiles: LEVELS.join() }) : null,
    get("/changes"),
  ]);
  return { field, forecast, changes: found?.changes ?? [] };
}

/** The steps that are still to come, placed as the rows before them are: by time or by number. */
export function fanAfter(lastX, isTimed, forecast) {
  const all = isTimed
    ? forecast?.timestamps
    : forecast?.quantiles.map((_, step) => forecast.first_row + step);
  const start = all?.findIndex((x) => x > lastX) ?? -1;
  if (start < 0) return null;
  const steps = forecast.quantiles.slice(start);
  const lines = LEVELS.map((_, level) => steps.map((step) => step[level]));
  const [low, median, high] = [lines[1], lines[MEDIAN], lines.at(-2)];
  return { x: all.slice(start), lines, low, median, high };
}

/** A wide fan runs off the chart, rather than flatten the rows before it. */
export function rangeWithFan(plot, fan) {
  const [low, high] = valueRange(plot);
  const reach = (high - low) / 3;
  const within = (value) => Math.min(Math.max(value, low - reach), high + reach);
  return fan ? valueRange(plot, fan.low.concat(fan.high).map(within)) : [low, high];
}

export function drawFan(plot, { x, lines, median }) {
  for (let level = 0; level < MEDIAN; level++) {
    onCanvas(plot, (ctx) => {
      trace(plot, x, lines[level]);
      trace(plot, x.toReversed(), lines.at(-1 - level).toReversed());
      ctx.fillStyle = colour("fan");
      ctx.fill();
    });
  }
  onCanvas(plot, (ctx) => {
    trace(plot, x, median);
    ctx.strokeStyle = colour("score");
    ctx.setLineDash([4 * devicePixelRatio, 3 * devicePixelRatio]);
    ctx.stroke();
  });
}

export function drawChanges(plot, { x, firstRow, changes }) {
  for (const { row } of changes)
    if (x[row - firstRow] !== undefined) rule(plot, x[row - firstRow], "bits", [5, 3]);
}

export function changeItem({ row, at, kind, bits, explanation }, selectedRow) {
  const href = addressWith({ row, from: null, to: null });
  const when = at === null ? `Row ${count(row)}` : clock(at);
  return el(
    "li",
    { "data-key": row },
    el(
      "a",
      { href, "aria-current": row === selectedRow && "true" },
      el("span", {}, explanation),
      el("span.hint", {}, when, ` · ${kind} · saves ${count(bits)} bits`),
    ),
  );
}
