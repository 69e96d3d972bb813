// How a stream's fields depend on one another: every pair, and the forest of the strongest.

import { addressWith } from "../address.js";
import { el, svg } from "../dom.js";
import { fixed, percent, shorten } from "../format.js";

const MOST_FIELDS = 20;
const MOST_FIELDS_WITH_FIGURES = 10;
const LEAST_SCALE = 0.6;
const [ROW_HEIGHT, NODE_HEIGHT, EDGE_LENGTH, LETTER_WIDTH] = [38, 26, 58, 7];

const information = (pair) => fixed(pair.mutual_information_bits, 2);

const describe = (pair) =>
  `${pair.x} and ${pair.y}: ${pair.dependent ? "dependent" : "no dependence shown"}
Evidence: ${fixed(pair.evidence_bits)} bits
Mutual information: ${information(pair)} bits a row
The paper’s chance of independence: ${percent(pair.p_independent)}`;

/** `pairs` come the most dependent first, so a wide stream shows its most related fields. */
export function matrix(pairs, fields) {
  const ranked = [...new Set(pairs.flatMap(({ x, y }) => [x, y]))];
  const names = fields.filter((name) => ranked.slice(0, MOST_FIELDS).includes(name));
  const byNames = new Map(pairs.map((pair) => [JSON.stringify([pair.x, pair.y].sort()), pair]));
  const most = Math.max(
    ...pairs.map((pair) => (pair.dependent ? pair.mutual_information_bits : 0)),
    0.05,
  );
  const roomy = names.length <= MOST_FIELDS_WITH_FIGURES;

  function cell(x, y) {
    const pair = byNames.get(JSON.stringify([x, y].sort()));
    if (!pair) return el("td.itself");
    if (!pair.dependent) return el("td", { title: describe(pair) });
    const strength = Math.round(
      18 + 82 * Math.sqrt(Math.max(pair.mutual_information_bits, 0) / most),
    );
    const style = { background: `color-mix(in srgb, var(--accent) ${strength}%, var(--surface))` };
    return el(
      strength > 65 ? "td.strong" : "td",
      { title: describe(pair), style },
      roomy && information(pair),
    );
  }

  const header = (name, scope) =>
    el("th", { scope, title: name }, el("span", {}, shorten(name, 18)));
  const table = el(
    `table.matrix${roomy ? "" : ".dense"}${names.join("").length > 56 || !roomy ? ".turned" : ""}`,
    {},
    el(
      "tbody",
      {},
      names.map((x) =>
        el(
          "tr",
          {},
          header(x, "row"),
          names.map((y) => cell(x, y)),
        ),
      ),
    ),
    el(
      "tfoot",
      {},
      el(
        "tr",
        {},
        el("td.itself"),
        names.map((name) => header(name, "col")),
      ),
    ),
  );
  const note =
    ranked.length > names.length && `The ${names.length} most related of ${ranked.length} fields.`;
  return [el("div.scroll", { tabindex: 0 }, table), note && el("p.hint", {}, note)];
}

/** Each tree grows to the right from its best-connected field, a leaf to a row. */
function layOut(pairs) {
  const neighbours = new Map();
  for (const pair of pairs) {
    for (const [name, other] of [
      [pair.x, pair.y],
      [pair.y, pair.x],
    ]) {
      neighbours.set(name, [...(neighbours.get(name) ?? []), [other, pair]]);
    }
  }
  const nodes = new Map();
  let rows = 0;
  function place(name, depth, parent, pair) {
    const label = shorten(name, 22);
    const node = { name, label, depth, parent, pair, width: 20 + LETTER_WIDTH * label.length };
    nodes.set(name, node);
    const below = neighbours.get(name).filter(([other]) => other !== parent?.name);
    const children = below.sort().map(([other, edge]) => place(other, depth + 1, node, edge));
    node.y = children.length
      ? (children[0].y + children.at(-1).y) / 2
      : ROW_HEIGHT * (rows++ + 0.5);
    return node;
  }
  const degree = (name) => neighbours.get(name).length;
  for (const name of [...neighbours.keys()].sort().sort((a, b) => degree(b) - degree(a))) {
    if (!nodes.has(name)) place(name, 0);
  }
  const widths = [];
  for (const { depth, width } of nodes.values())
    widths[depth] = Math.max(widths[depth] ?? 0, width);
  const left = (depth) =>
    widths.slice(0, depth).reduce((sum, width) => sum + width + EDGE_LENGTH, 1);
  for (const node of nodes.values()) node.x = left(node.depth);
  return { nodes, width: left(widths.length) - EDGE_LENGTH + 1, height: ROW_HEIGHT * rows };
}

function edge({ x, y, parent, pair }) {
  const start = parent.x + parent.width;
  const bend = x - EDGE_LENGTH * 0.72;
  const d = `M${start},${parent.y} C${bend + 8},${parent.y} ${bend - 12},${y} ${bend + 12},${y} H${x}`;
  const label = svg("text", { x: x - 5, y: y - 5, class: "weight" }, information(pair));
  return svg("g", {}, svg("title", {}, describe(pair)), svg("path", { d }), label);
}

export function forest({ pairs }, fields, current) {
  if (!pairs.length) return el("p.nothing", {}, "No dependence has been shown so far.");
  const { nodes, width, height } = layOut(pairs);
  const box = ({ name, label, x, y, width }) =>
    svg(
      "a",
      { href: addressWith({ field: name }), "aria-current": name === current && "true" },
      svg("rect", { x, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: 7 }),
      svg("text", { x: x + width / 2, y }, label),
    );
  const [placed, viewBox] = [[...nodes.values()], `0 0 ${width} ${height}`];
  const picture = svg(
    "svg",
    { class: "forest", width, viewBox, style: { minWidth: `${LEAST_SCALE * width}px` } },
    placed.filter((node) => node.parent).map(edge),
    placed.map(box),
  );
  const alone = fields.filter((name) => !nodes.has(name));
  return [
    el("div.scroll", {}, picture),
    alone.length > 0 && el("p.hint", {}, `On their own: ${shorten(alone.join(", "), 300)}`),
  ];
}
