// How rare a row of some streams must be to open an incident.

import { nullIf, request, streamPath } from "../api.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { ask, radios, say } from "./dialog.js";

const LEVELS = [
  ["low", "Low", "Fewer alerts: a warning from a score of 18, and critical from 30"],
  ["normal", "Normal", "A warning from 14, and critical from 24"],
  ["high", "High", "More alerts: a warning from 11, and critical from 20"],
];

const levelOf = async (name) =>
  (await request(streamPath(name)).catch(nullIf(404)))?.config.sensitivity;

const setLevel = (name, sensitivity) =>
  request(streamPath(name), {}, { method: "PATCH", json: { sensitivity } }).catch(nullIf(404));

export async function askSensitivity(names) {
  const current = await levelOf(names[0]).catch(() => undefined);
  const subject = names.length === 1 ? names[0] : counted(names.length, "stream");
  const fields = [
    el("p.hint", {}, `Of ${subject}.`, typeof current === "number" && ` It is ${current} now.`),
    radios("Level", "level", LEVELS, current),
  ];
  ask("Sensitivity", fields, "Save", async ({ level }) => {
    const before = await Promise.all(names.map(levelOf));
    await Promise.all(names.map((name) => setLevel(name, level)));
    const undo = () => Promise.all(names.map((name, at) => setLevel(name, before[at])));
    say(`Sensitivity is now ${level}.`, undo);
  });
}
