// What can be done about a situation or a stream, wherever it is shown. A read key gets none.

import { mayWrite, request, situationPath } from "../api.js";
import { el } from "../dom.js";
import { act } from "./dialog.js";
import { askToMute, situationScopes, streamScopes, unmute } from "./mute.js";
import { askSensitivity } from "./sensitivity.js";

export const button = (text, onclick, kind = "") =>
  mayWrite() && el(`button${kind}`, { onclick, "data-key": text }, text);

const group = (...buttons) => mayWrite() && el("div.actions", {}, buttons);

const feedback = (id, method, json) =>
  request(situationPath(id, "/feedback"), {}, { method, json });

export const undoFeedback = (id) => act(() => feedback(id, "DELETE"), "The feedback is withdrawn.");

export function situationActions(situation) {
  const { id, state, suspects } = situation;
  const acknowledge = (method) => () => request(situationPath(id, "/acknowledge"), {}, { method });
  const judge = (verdict, done) => () =>
    act(
      () => feedback(id, "POST", { verdict }),
      done,
      () => feedback(id, "DELETE"),
    );
  const acknowledging = situation.acknowledged_at
    ? button("Unacknowledge", () => act(acknowledge("DELETE"), "No longer acknowledged."))
    : button(
        "Acknowledge",
        () => act(acknowledge("POST"), "Acknowledged.", acknowledge("DELETE")),
        ".primary",
      );
  const judging = situation.feedback
    ? button("Undo feedback", () => undoFeedback(id))
    : [
        button("False alarm", judge("false_alarm", "The same pattern will not page again.")),
        button("Real", judge("real", "Marked as real.")),
      ];
  const streams = [...new Set(suspects.flatMap((one) => [one.stream, ...one.streams]))];
  return group(
    state === "open" && acknowledging,
    judging,
    button("Mute", () => askToMute(situationScopes(situation))),
    streams.length > 0 && button("Sensitivity", () => askSensitivity(streams)),
  );
}

/** `mutes` are the ids of those that cover it, and `streams` all that it stands for. */
export function streamActions({ name, labels, mutes, streams = [name] }, kind, ...more) {
  const scopes = streamScopes(name, labels);
  return group(
    mutes?.length
      ? button("Unmute", () => unmute(mutes), kind)
      : button("Mute", () => askToMute(scopes), kind),
    button("Sensitivity", () => askSensitivity(streams), kind),
    more,
  );
}
