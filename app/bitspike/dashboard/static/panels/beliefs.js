// What a field's model now believes: the law of its next value, and its entropy.

import { el, facts, update } from "../dom.js";
import { count, digitsFor, figure, fixed, percent } from "../format.js";
import { Chart, numberAxis, paint } from "./chart.js";

const MOST_LABELS = 6;

function labelBars({ labels, probabilities, other }) {
  const rest = probabilities.slice(MOST_LABELS).reduce((sum, chance) => sum + chance, other);
  const bar = (label, chance) =>
    el(
      "li",
      {},
      label,
      el("span.meter.calm", {}, el("span", { style: { width: `${100 * chance}%` } })),
      el("span.number", {}, percent(chance)),
    );
  const named = labels.slice(0, MOST_LABELS).map(String);
  return el(
    "ul.chances",
    {},
    named.map((label, at) => bar(el("span", { title: label }, label), probabilities[at])),
    rest > 0 && bar(el("span.dim", {}, "any other"), rest),
  );
}

export class Density {
  #chart;
  #words = el("div");

  constructor(signal) {
    this.#chart = new Chart(signal);
    this.#chart.node.hidden = true;
    this.node = el("div.density", {}, this.#chart.node, this.#words);
  }

  /** `law` is a reply from /density, or the reason that there is none. */
  show(law) {
    this.#chart.node.hidden = !law.x;
    if (!law.x) return update(this.#words, law.labels ? labelBars(law) : el("p.hint", {}, law));
    this.#chart.show("density", [law.x, law.density], () => ({
      padding: [4, 14, 0, 14],
      scales: { x: { time: false }, y: { range: (_plot, _least, most) => [0, most * 1.05 || 1] } },
      axes: [numberAxis("x", { size: 22 }), { show: false }],
      series: [
        {},
        { stroke: paint("accent"), fill: paint("band"), width: 1.25, points: { show: false } },
      ],
      cursor: { show: false },
    }));
    const digits = digitsFor(law.quantiles[0.05], law.quantiles[0.95]);
    const quantile = (share) => figure(law.quantiles[share], digits);
    const middle = `${quantile(0.05)} to ${quantile(0.95)}`;
    update(
      this.#words,
      facts([
        ["Median", quantile(0.5)],
        ["90% fall in", middle],
      ]),
    );
  }
}

/** `entropy` is a reply from /entropy, or the reason that there is none. */
export function entropyFacts(entropy) {
  if (typeof entropy === "string") return el("p.hint", {}, entropy);
  const { posterior_mean_bits: mean, interval_bits: interval, credibility } = entropy;
  return [
    facts([
      mean !== null && ["Estimate", `${fixed(mean, 2)} bits`],
      interval && [
        `${Math.round(100 * credibility)}% interval`,
        interval.map((end) => fixed(end, 2)).join(" to "),
      ],
      ["Plug-in", `${fixed(entropy.plugin_bits, 2)} bits`],
      ["Distinct", count(entropy.labels)],
    ]),
    mean === null && el("p.hint", {}, "Too few values repeat for a better estimate."),
  ];
}
