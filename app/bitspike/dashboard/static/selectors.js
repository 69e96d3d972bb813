// Labels, and the selectors that pick streams by them.

export const LONGEST_PATTERN = 1024;

const METRIC = "__name__";
const PRINTED_LABEL = /[{,]([^\s=,{}"]+)=("(?:[^"\\]|\\.)*")/g;
const GLOB = /[*?[\\{}]|^\s|\s$/;

/** A stream that was fed rows has no labels, but may be named as a series is. */
export function partsOf(name, labels = {}) {
  const { [METRIC]: metric, ...rest } = labels;
  if (metric) return { metric, labels: rest };
  const printed = /^[^{]+\{.*\}$/s.test(name) ? [...name.matchAll(PRINTED_LABEL)] : [];
  try {
    const pairs = printed.map(([, label, value]) => [label, JSON.parse(value)]);
    if (pairs.length) return { metric: name.split("{")[0], labels: Object.fromEntries(pairs) };
  } catch {
    // Then it only looks like one.
  }
  return { metric: name, labels: {} };
}

/** That the label has one of these values, whatever characters they hold. */
function condition(label, ...values) {
  const name = /^[\w.]+$/.test(label) ? label : JSON.stringify(label);
  if (values.length === 1 && !GLOB.test(values[0]) && !values[0].includes('"'))
    return `${name}="${values[0]}"`;
  const literal = (value) => value.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");
  return `${name}=~${JSON.stringify(values.map(literal).join("|"))}`;
}

/** `labels` gives each label a value, or an array of those that it may have. */
export function selector(labels) {
  const { [METRIC]: metric, ...rest } = labels;
  const [first, ...others] = [metric ?? []].flat();
  const isPlain = first && !others.length && !GLOB.test(first);
  const conditions = Object.entries(isPlain ? rest : labels).map(([label, values]) =>
    condition(label, ...[values].flat()),
  );
  return (isPlain ? first : "") + (conditions.length ? `{${conditions.join(",")}}` : "");
}

export const streamSelector = (name, labels) => selector({ [METRIC]: name, ...labels });
