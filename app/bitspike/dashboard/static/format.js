// Numbers and times as people read them. Times are in UTC, as the API's are.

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
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return minus(number.toExponential(2));
  return size >= 10_000 ? count(number) : minus(String(Number(number.toPrecision(digits))));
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

export function moment(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
}

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

export function duration(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length) ?? UNITS.at(-1);
  return `${count(Math.floor(Math.max(seconds, 0) / length))} ${unit}`;
}

export function ago(seconds, now) {
  if (seconds == null) return NONE;
  return now - seconds < 3 ? "just now" : `${duration(now - seconds)} ago`;
}

export const shorten = (text, length) =>
  text.length > length ? `${[...text].slice(0, length - 1).join("")}…` : text;
