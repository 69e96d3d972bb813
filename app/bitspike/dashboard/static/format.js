// Numbers as people read them.

const NONE = "–";
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const minus = (text) => text.replace(/^-/, "−");

export const count = (number) => minus(whole.format(number));

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function fixed(number, digits = 1) {
  return number == null ? NONE : minus(number.toFixed(digits));
}

export function figure(number, digits = 4) {
  if (number == null) return NONE;
  const size = Math.abs(number);
  if (size >= 1e15 || (size > 0 && size < 1e-4))
    return minus(number.toExponential(digits - 1).replace(/\.?0+e/, "e"));
  if (size >= 10 ** Math.max(digits, 4)) return count(number);
  const options = { maximumSignificantDigits: digits, useGrouping: "min2" };
  return minus(number.toLocaleString("en-US", options));
}

/** How many digits it takes to tell numbers apart that lie between these two. */
export function digitsFor(low, high) {
  const ratio = Math.max(Math.abs(low), Math.abs(high)) / Math.abs(high - low);
  if (low == null || high == null || !Number.isFinite(ratio)) return 6;
  return Math.min(Math.max(Math.ceil(Math.log10(ratio)) + 2, 3), 15);
}

/** An axis label, with as many digits as its step needs. */
export function tick(number, step) {
  const digits = Math.floor(Math.log10(Math.abs(number) || 1)) - Math.floor(Math.log10(step)) + 1;
  const maximumSignificantDigits = Math.min(Math.max(digits || 1, 1), 15);
  const extreme = Math.abs(number) >= 1e15 || (number !== 0 && step < 1e-5);
  const notation = extreme ? "scientific" : step >= 500 ? "compact" : "standard";
  return minus(
    number.toLocaleString("en-US", { notation, maximumSignificantDigits, useGrouping: "min2" }),
  );
}

export function percent(share) {
  return share > 0 && share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`;
}

export const shorten = (text, length) =>
  text.length > length ? `${[...text].slice(0, length - 1).join("")}…` : text;
