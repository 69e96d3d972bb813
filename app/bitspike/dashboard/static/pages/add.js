// How to send data. It is also what a server with no streams shows.

import { apiKey, mayWrite } from "../api.js";
import { card, el } from "../dom.js";
import { chooseFiles, upload } from "../uploads/queue.js";

function snippet(text) {
  const onclick = async ({ target }) => {
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  };
  const copy = navigator.clipboard && el("button", { onclick }, "Copy");
  return el("div.snippet", {}, el("pre", { tabindex: 0 }, text), copy);
}

function examples() {
  const url = new URL(".", location.href).href.slice(0, -1);
  const keyed = (text) => (apiKey.get() ? text : "");
  return [
    [
      "HTTP",
      "The first request creates the stream.",
      `curl ${url}/v1/streams/checkout/observations \\${keyed('\n  -H "Authorization: Bearer $KEY" \\')}
  --json '{"rows": [{"latency": 12.1, "region": "eu"}]}'`,
    ],
    [
      "Python",
      "Values, rows, columns or a data frame.",
      `from bitspike import Client
client = Client("${url}"${keyed(", api_key=KEY")})
client.observe("latency", [12.1, 11.8, 12.4])`,
    ],
    [
      "Prometheus",
      "In prometheus.yml. Each series becomes a stream.",
      `remote_write:
  - url: ${url}/api/v1/write${keyed("\n    authorization: {credentials: KEY}")}`,
    ],
    [
      "Telegraf",
      `In telegraf.conf. OpenTelemetry goes to /v1/metrics.`,
      `[[outputs.influxdb_v2]]
  urls = ["${url}"]${keyed('\n  token = "KEY"')}`,
    ],
  ];
}

export function addPage(title = "Add data") {
  const picker = chooseFiles(upload, { multiple: true });
  const node = el(
    "div.add",
    {},
    el("h1", {}, title),
    el(
      "p.lead",
      {},
      "bitspike measures how many bits each new row costs, given all the rows before it. ",
      "There is nothing to train or configure.",
    ),
    mayWrite() &&
      el(
        "section.drop-zone",
        {},
        el("h2", {}, "Drop a CSV file anywhere"),
        el("p.hint", {}, "CSV, NDJSON, Excel or Parquet. A column of dates is the time."),
        el("button.primary", { onclick: () => picker.click() }, "Choose a file"),
        picker,
      ),
    el(
      "div.pair",
      {},
      examples().map(([name, hint, text]) => card(name, hint, snippet(text))),
    ),
    el(
      "p.hint",
      {},
      "No data at hand? ",
      el("code", {}, "bitspike demo"),
      " serves generated streams.",
    ),
  );
  return { node, title };
}
