// The cards on how a stream's fields relate. Rows that all came at once are analysed as a table.

import { nullIf, request, streamPath } from "../api.js";
import { card, el, update } from "../dom.js";
import { count } from "../format.js";
import { forest, matrix } from "./relations.js";

const MOST_ARCS = 30;

const isTable = (stream) => stream.created_at === stream.arrived_at && !stream.labels.__name__;

function network({ arcs }) {
  if (!arcs.length) return el("p.nothing", {}, "No edges.");
  const arc = ({ parent, child, directed, saving_bits: saving }) =>
    el(
      "li",
      {},
      el("span", {}, `${parent} ${directed ? "→" : "—"} ${child}`),
      el("span.dim", {}, `${count(saving)} bits`),
    );
  const more = arcs.length > MOST_ARCS && el("li.dim", {}, `and ${arcs.length - MOST_ARCS} more`);
  return el("ul.arcs", {}, arcs.slice(0, MOST_ARCS).map(arc), more);
}

export class Dependence {
  #boxes = { matrix: el("div"), forest: el("div"), network: el("div") };
  #note = el("p.hint.note");
  #cards;
  #table = null;
  #mayLead;

  constructor() {
    const { matrix, forest, network } = this.#boxes;
    this.#cards = [
      card(
        "Dependence",
        "Mutual information in bits a row, where dependence has been shown.",
        matrix,
      ),
      card("Forest", "The strongest relations that close no loop.", forest),
      card(
        "Network",
        "The bits that each edge saves. No arrow where the rows cannot settle its direction.",
        network,
      ),
    ];
    this.node = el("div.relations", { hidden: true }, this.#note, this.#cards);
  }

  /** Whether it is shown for good. A table's analysis may take long, so it is not waited for. */
  async load(stream, { fields, field, zoom }, signal, onAnalysed) {
    const get = (route, patient) =>
      request(streamPath(stream.name, route), {}, { signal, patient });
    if (fields.length < 2 || !stream.n) return (this.node.hidden = true);
    // Without times, how the columns relate is the answer, unless the page opened on some rows.
    this.#mayLead ??= isTable(stream) && stream.timestamp === null && !zoom;
    if (isTable(stream) && this.#table?.made !== stream.created_at) {
      const table = (this.#table = { made: stream.created_at });
      get("/relate", true)
        .catch(nullIf(404, 422))
        .then((found) => onAnalysed((table.found = found)))
        .catch(() => (this.#table = null));
    }
    let found = isTable(stream) ? this.#table.found : null;
    if (found === undefined) {
      for (const one of this.#cards) one.hidden = true;
      update(this.#note, "Relating the table’s columns…");
      return (this.node.hidden = false);
    }
    if (!found) {
      const [{ pairs }, trees] = await Promise.all([get("/independence"), get("/forest")]);
      found = { pairs, forest: trees };
    }
    this.#show(found, fields, field);
    return true;
  }

  #show(found, fields, field) {
    this.node.hidden = !found.pairs.length;
    const isRelated = found.pairs.some(({ dependent }) => dependent);
    this.node.classList.toggle("leading", this.#mayLead && isRelated);
    this.#cards.forEach((one, at) => (one.hidden = at === 2 && !found.network));
    update(
      this.#note,
      found.network && `Analysed as a table of ${count(found.n)} rows: ${found.order}.`,
    );
    if (this.node.hidden) return;
    update(this.#boxes.matrix, matrix(found.pairs, fields));
    update(this.#boxes.forest, forest(found.forest, fields, field));
    update(this.#boxes.network, found.network && network(found.network));
  }
}
