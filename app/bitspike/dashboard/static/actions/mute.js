// Muting streams for a while, and taking that back.

import { nullIf, request } from "../api.js";
import { el, update } from "../dom.js";
import { counted, shorten } from "../format.js";
import { LONGEST_PATTERN, selector, streamSelector } from "../selectors.js";
import { moment } from "../time.js";
import { act, ask, radios, say } from "./dialog.js";

const LENGTHS = [
  [900, "15 min"],
  [3600, "1 hour"],
  [4 * 3600, "4 hours"],
  [86400, "1 day"],
  [7 * 86400, "1 week"],
];
const PLACES = ["instance", "pod", "host"];
const TYPING_PAUSE = 250;

const deleteMute = (id) => request(`v1/mutes/${id}`, {}, { method: "DELETE" }).catch(nullIf(404));

const postMute = (json) => request("v1/mutes", {}, { method: "POST", json });

/** A mute may cover far more than the stream at hand, so it is named, and can be put back. */
export function unmute(ids) {
  let ended;
  async function end() {
    ended = (await request("v1/mutes")).mutes.filter(({ id }) => ids.includes(id));
    await Promise.all(ids.map(deleteMute));
  }
  const done = () => `Unmuted ${shorten(ended.map(({ pattern }) => pattern).join(", "), 80)}.`;
  const restore = ({ pattern, starts_at, ends_at, reason }) =>
    postMute({ pattern, starts_at, ends_at, reason });
  return act(end, done, () => Promise.all(ended.map(restore)));
}

/** What one might mute for the sake of a stream, the narrowest first: [pattern, text]. */
export function streamScopes(name, labels) {
  const scopes = [[streamSelector(name, labels), "This stream"]];
  const place = PLACES.find((label) => labels[label]);
  if (!place) return scopes;
  const anywhere = Object.entries(labels).filter(([label]) => !PLACES.includes(label));
  return [
    ...scopes,
    [selector(Object.fromEntries(anywhere)), `The same on every ${place}`],
    [selector({ [place]: labels[place] }), `Everything on ${labels[place]}`],
  ];
}

export function situationScopes({ suspects, labels }) {
  if (suspects.length === 1 && suspects[0].count === 1)
    return streamScopes(suspects[0].stream, suspects[0].labels);
  const among = (label) => [...new Set(suspects.map((one) => one.labels[label] ?? ""))].sort();
  const jobs = among("job").some(Boolean) ? { job: among("job") } : {};
  const { __name__: _, ...shared } = labels;
  const place = selector({ ...jobs, ...shared });
  const scopes = [
    [selector({ ...jobs, ...shared, __name__: among("__name__") }), "The metrics that changed"],
    [place, `Everything with ${place}`],
  ];
  return scopes.filter(([pattern]) => pattern && pattern.length <= LONGEST_PATTERN);
}

export function askToMute(scopes = []) {
  const reach = el("p.hint", { "aria-live": "polite" });
  let timer;
  async function countMatches() {
    const match = pattern.value.trim();
    const text = await request("v1/streams", { match, limit: 1 }).then(
      ({ total }) => `It matches ${counted(total, "stream")} now.`,
      (error) => error.message,
    );
    if (match === pattern.value.trim())
      update(reach, match ? text : 'Such as db_* or {job="api"}.');
  }
  // A pattern is one line, but often too long to be read in an input.
  const pattern = el("textarea.code", {
    name: "pattern",
    rows: 3,
    required: true,
    maxlength: LONGEST_PATTERN,
    spellcheck: "false",
    autocapitalize: "off",
    onkeydown(event) {
      if (event.key !== "Enter") return;
      event.preventDefault();
      pattern.form.requestSubmit();
    },
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(countMatches, TYPING_PAUSE);
    },
  });
  pattern.value = scopes[0]?.[0] ?? "";
  function onchange({ target }) {
    pattern.value = target.value;
    countMatches();
  }
  const fields = [
    el("p.hint", {}, "Muted rows are scored and kept, but open no incident and are not learned."),
    scopes.length > 1 && radios("What", "scope", scopes, scopes[0][0], { onchange }),
    el("label", {}, "Pattern", pattern),
    reach,
    radios("For", "seconds", LENGTHS, 3600, { class: "row" }),
    el("label", {}, "Reason", el("input", { name: "reason", maxlength: 1024 })),
  ];
  ask("Mute", fields, "Mute", async ({ pattern, seconds, reason }) => {
    const mute = await postMute({ pattern: pattern.trim(), seconds: Number(seconds), reason });
    say(`Muted until ${moment(mute.ends_at)}.`, () => deleteMute(mute.id));
  });
  countMatches();
}
