// Suspects as small charts on one time axis, each in its band and among its siblings.

import { streamActions } from "../actions/buttons.js";
import { addressWith, currentAddress, streamAddress } from "../address.js";
import { nullIf, request, streamPath } from "../api.js";
import { el, update } from "../dom.js";
import { count, counted, digitsFor, figure } from "../format.js";
import { colour } from "../theme.js";
import { clock } from "../time.js";
import { Chart, inZone, numberAxis, timeAxis } from "./chart.js";
import { bandOptions, drawable, markRows, onCanvas, shade, trace, valueRange } from "./drawing.js";
import { namer, readable } from "./names.js";
import { caveats } from "./status.js";

const FEW = 6;
const MOST_SIBLINGS = 8;
const LEAST_ROWS_BEFORE = 40;
const SHARE_BEFORE = 0.7;
const NO_ROWS = { times: [], values: [], severity: [] };

const keyOf = ({ stream, field }) => JSON.stringify([stream, field]);

class SuspectRow {
  #chart;
  #view;
  #leaving = new AbortController();
  #words = el("div.words");
  #reading = el("p.reading");
  #gone = el("p.nothing", { hidden: true }, "Its rows of that time are not kept.");

  constructor(signal) {
    this.#chart = new Chart(AbortSignal.any([signal, this.#leaving.signal]));
    const picture = el("div.picture", {}, this.#reading, this.#chart.node, this.#gone);
    this.node = el("li.suspect", {}, this.#words, picture);
  }

  remove() {
    this.#leaving.abort();
    this.node.remove();
  }

  say(...words) {
    update(this.#words, words);
  }

  /** `frame` has the axis's `range`, the `span` to shade, its `fill`, and the `usual` level. */
  draw(own, siblings, frame, hasAxis) {
    this.#view = { own, siblings, ...frame };
    const isEmpty = !own.times.length && !siblings.some(({ times }) => times.length);
    [this.#chart.node.hidden, this.#gone.hidden] = [isEmpty, !isEmpty];
    this.#chart.node.classList.toggle("with-axis", hasAxis);
    this.#read();
    if (isEmpty) return;
    let latest = -Infinity;
    const x = own.times.map((time) => (latest = Math.max(latest, time)));
    const lines = [own.values, own.low, own.high].map((all) => drawable(all ?? x.map(() => null)));
    const data = x.length ? [x, ...lines] : [[frame.range[0]], [null], [null], [null]];
    this.#chart.show(String(hasAxis), data, () => this.#options(hasAxis));
  }

  #options(hasAxis) {
    const { series, bands } = bandOptions();
    const others = () => [this.#view.usual, ...this.#view.siblings.flatMap(({ values }) => values)];
    return {
      padding: [4, 12, 0, 0],
      tzDate: inZone(),
      scales: {
        x: { range: () => this.#view.range },
        y: { range: (plot) => valueRange(plot, others()) },
      },
      axes: [timeAxis(hasAxis ? {} : { size: 4, values: () => [] }), numberAxis("y", { size: 56 })],
      series: [{}, { ...series[0], width: 1.6 }, ...series.slice(1)],
      bands,
      cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "suspects" } },
      hooks: {
        drawAxes: [(plot) => this.#drawBehind(plot)],
        draw: [(plot) => markRows(plot, this.#view.own.severity, 1.8)],
        setCursor: [({ cursor }) => this.#read(cursor.left >= 0 ? cursor.idx : null)],
      },
    };
  }

  #drawBehind(plot) {
    const { span, fill, range, usual } = this.#view;
    shade(plot, ...span, fill);
    onCanvas(plot, (ctx) => {
      trace(plot, range, [usual, usual]);
      ctx.strokeStyle = colour("dim");
      ctx.setLineDash([4 * devicePixelRatio, 4 * devicePixelRatio]);
      ctx.stroke();
    });
    for (const { times, values } of this.#view.siblings) {
      onCanvas(plot, (ctx) => {
        trace(plot, times, values);
        ctx.strokeStyle = colour("sibling");
        ctx.stroke();
      });
    }
  }

  #read(cursor) {
    const { own, siblings, usual } = this.#view;
    const at = cursor ?? own.times.length - 1;
    if (own.times[at] === undefined) return update(this.#reading);
    const value = figure(own.values[at], Math.max(digitsFor(own.low?.[at], own.high?.[at]), 4));
    const legend = el(
      "span",
      {},
      own.low && [el("span.swatch"), "band"],
      usual !== null && [el("span.swatch.usual"), "usual"],
      siblings.length > 0 && [el("span.swatch.sibling"), counted(siblings.length, "sibling")],
    );
    const words = [
      el("strong", {}, value),
      own.field ? "" : "bits ",
      ["at ", clock(own.times[at])],
    ];
    update(this.#reading, el("span", {}, words), legend);
  }
}

export class Suspects {
  #signal;
  #rows = new Map();
  #siblings = new Map();
  #list = el("ol.suspects");
  #more = el("div.pager");

  constructor(signal) {
    this.#signal = signal;
    this.node = el("div", {}, this.#list, this.#more);
  }

  /** `to` is null for a span that goes on. Their words are shown before the charts are read. */
  async show(suspects, { from, to, fill }) {
    const isAll = "all" in currentAddress().query;
    const shown = isAll ? suspects : suspects.slice(0, FEW);
    const rows = this.#arrange(shown);
    const name = namer(shown);
    const say = () => shown.forEach((one, at) => this.#say(rows[at], one, at, name));
    say();
    const toggle = el(
      "a.button",
      { href: addressWith({ all: isAll ? null : 1 }) },
      isAll ? "Show fewer" : `Show all ${suspects.length} suspects`,
    );
    update(this.#more, suspects.length > FEW && toggle);
    if (!shown.length) return;

    const span = await this.#spanAround(shown, from, to);
    const draw = (groups) => this.#draw(shown, rows, groups, { from, to, fill });
    // In a large fleet it takes a while to find siblings, and the suspects should not wait.
    if (!shown.some(({ stream }) => this.#siblings.has(stream)))
      draw(await this.#read(shown, span));
    await Promise.all(shown.map(({ stream }) => this.#findSiblings(stream)));
    const groups = await this.#read(shown, span);
    draw(groups);
    const details = await Promise.all(shown.map(({ stream }) => this.#get(streamPath(stream))));
    details.forEach((stream, at) => {
      const [own] = groups[at];
      const first = own.times.findIndex((time) => time >= shown[at].since);
      // A change that goes on is best seen live, and any other where it began.
      const began = to === null || first < 0 ? null : own.first_row + first;
      Object.assign(rows[at], { stream, began });
    });
    say();
  }

  #draw(shown, rows, groups, { from, to, fill }) {
    const ends = groups.flat().flatMap(({ times }) => times.slice(-1));
    const starts = groups.flat().flatMap(({ times }) => times.slice(0, 1));
    const range = [Math.min(from, ...starts), Math.max(to ?? from + 1, ...ends)];
    const frame = { range, span: [from, to ?? Infinity], fill };
    groups.forEach(([own, ...siblings], at) => {
      const usual = own.field ? shown[at].expected : null;
      rows[at].draw(own, siblings, { ...frame, usual }, at === 0 || at === rows.length - 1);
    });
  }

  #get(path, query) {
    return request(path, query, { signal: this.#signal }).catch(nullIf(404, 500));
  }

  #arrange(shown) {
    const keys = shown.map(keyOf);
    for (const [key, row] of this.#rows) {
      if (!keys.includes(key)) {
        row.remove();
        this.#rows.delete(key);
      }
    }
    return keys.map((key, at) => {
      if (!this.#rows.has(key)) this.#rows.set(key, new SuspectRow(this.#signal));
      const [row, here] = [this.#rows.get(key), this.#list.children[at] ?? null];
      if (row.node !== here) this.#list.insertBefore(row.node, here);
      return row;
    });
  }

  #say(row, suspect, at, name) {
    const { stream, labels, field, streams } = suspect;
    const address = streamAddress(stream, { field, row: row.began });
    const others = suspect.count > 1 && ` · the same on ${count(suspect.count - 1)} more`;
    const subject = { name: stream, labels, mutes: row.stream?.mutes };
    row.say(
      el("span.rank", {}, at + 1),
      el(
        "div",
        {},
        name(suspect, address, ".link"),
        el("p", {}, readable(suspect.explanation)),
        el("p.hint", {}, `${count(suspect.bits)} bits`, others),
        el(
          "div.meta",
          {},
          row.stream && el("span.badges", {}, caveats(row.stream)),
          streamActions({ ...subject, streams: [...new Set([stream, ...streams])] }, ".small"),
        ),
      ),
    );
  }

  async #findSiblings(stream) {
    if (this.#siblings.has(stream)) return;
    const found = await this.#get(streamPath(stream, "/siblings"), { limit: MOST_SIBLINGS });
    this.#siblings.set(stream, found?.siblings ?? []);
  }

  async #lines(json) {
    return (await request("v1/charts", {}, { method: "POST", json, signal: this.#signal })).lines;
  }

  /** From well before the change, to a little after it. */
  async #spanAround(shown, from, to) {
    const latest = await this.#lines({ lines: shown.map(({ stream }) => ({ stream })), rows: 3 });
    const times = latest.find((line) => line?.times.length === 3)?.times ?? [from, from, from];
    const interval = Math.min(times[2] - times[1], times[1] - times[0]);
    const margin = Math.max(LEAST_ROWS_BEFORE * interval, SHARE_BEFORE * ((to ?? times[2]) - from));
    return { since: from - margin, until: to === null ? null : to + margin / 2 };
  }

  /** For each suspect, its own line and then those of the siblings that have been found. */
  async #read(shown, span) {
    const groups = shown.map(({ stream, field }) => [
      { stream, field, band: true },
      ...(this.#siblings.get(stream) ?? []).map((sibling) => ({ stream: sibling, field })),
    ]);
    const lines = await this.#lines({ lines: groups.flat(), ...span });
    return groups.map((group) => group.map(() => lines.shift() ?? NO_ROWS));
  }
}
