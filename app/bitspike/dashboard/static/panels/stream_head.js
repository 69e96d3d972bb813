// The top of a stream's page: its name, state, totals and controls, and how its file was read.

import { button, streamActions } from "../actions/buttons.js";
import { act } from "../actions/dialog.js";
import { request, streamPath } from "../api.js";
import { el, facts } from "../dom.js";
import { count, fixed } from "../format.js";
import { partsOf } from "../selectors.js";
import { ago } from "../time.js";
import { askToReadAgain } from "../uploads/queue.js";
import { readingOf } from "../uploads/send.js";
import { breakable, labelLinks } from "./names.js";
import { statusBadges } from "./status.js";

const MOST_COLUMNS_UNFOLDED = 12;

export function streamHeading(stream) {
  const { metric, labels } = partsOf(stream.name, stream.labels);
  const reading = readingOf(stream);
  function remove() {
    if (!confirm(`Delete ${stream.name}, with its history and incidents?`)) return;
    const leave = () => (location.hash = "#/");
    act(() => request(streamPath(stream.name), {}, { method: "DELETE" }).then(leave), "Deleted.");
  }
  // Rows that were sent after the file would be lost.
  const isAsRead = reading?.report.rows === stream.n;
  const readAgain = isAsRead && button("Read again", () => askToReadAgain(stream.name, reading));
  const title = el("h1", { title: stream.name, "aria-label": stream.name }, breakable(metric));
  return [
    el("div.named", {}, title, statusBadges(stream), labelLinks(labels)),
    el(
      "div.toolbar",
      {},
      facts([
        ["Rows", count(stream.n)],
        ["Total bits", count(stream.total_bits)],
        ["Bits a row", fixed(stream.n ? stream.total_bits / stream.n : null, 2)],
        ["Model", stream.model],
        ["Sensitivity", stream.config.sensitivity],
        ["Last row", ago(stream.arrived_at)],
      ]),
      streamActions(stream, "", readAgain, button("Delete", remove, ".quiet")),
    ),
  ];
}

export function fileReport(stream) {
  const { rows, columns, notes } = readingOf(stream)?.report ?? {};
  if (!columns) return "";
  const column = ({ name, role, missing, detail }) => {
    const remarks = [role, missing > 0 && `${count(missing)} missing`, detail].filter(Boolean);
    return el("li", {}, el("strong", {}, name), ` ${remarks.join(", ")}`);
  };
  const items = [columns.map(column), notes.map((note) => el("li", {}, note))];
  const summary = el("summary", {}, `How the file’s ${count(rows)} rows were read`);
  const open = columns.length <= MOST_COLUMNS_UNFOLDED;
  return el("details.card.report", { open }, summary, el("ul", {}, items));
}
