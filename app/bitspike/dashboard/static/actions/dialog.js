// Asking before a change, and saying what came of it.

import { el } from "../dom.js";
import { announceChange } from "../live.js";

const TOAST_MILLISECONDS = 8000;
const toast = document.getElementById("toast");
let toastTimer;

export const dialog = document.querySelector("dialog");

export function openDialog(title, ...body) {
  dialog.replaceChildren(el("h2", { id: "dialog-title" }, title), ...body);
  if (!dialog.open) dialog.showModal();
}

export const closeButton = (text) =>
  el("button", { type: "button", onclick: () => dialog.close() }, text);

/** `undo` is a change that takes this one back. */
export function say(text, undo, kind = "") {
  const button = undo && el("button", { onclick: () => act(undo, "Undone.") }, "Undo");
  toast.replaceChildren(text, button ?? "");
  Object.assign(toast, { hidden: false, className: kind });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MILLISECONDS);
}

/** `done` is what to say, or a function that gives it once the change is made. */
export async function act(change, done, undo) {
  try {
    await change();
    say(typeof done === "function" ? done() : done, undo);
  } catch (error) {
    say(`That did not work: ${error.message}`, undefined, "failed");
  }
  announceChange();
}

/** `change` is given the form's values. If it fails, the form stays, with the reason. */
export function ask(title, fields, verb, change) {
  const [problem, submit] = [
    el("p.problem", { role: "alert", hidden: true }),
    el("button.primary", {}, verb),
  ];
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await change(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
    submit.disabled = false;
    announceChange();
  }
  const footer = el("footer", {}, closeButton("Cancel"), submit);
  openDialog(title, el("form", { onsubmit }, fields, problem, footer));
}

/** Each choice is [value, text, an optional hint]. */
export function radios(legend, name, list, current, attributes = {}) {
  const radio = ([value, text, hint]) =>
    el(
      "label.inline",
      {},
      el("input", { type: "radio", name, value, required: true, checked: value === current }),
      el("div", {}, text, hint && el("p.hint", {}, hint)),
    );
  return el("fieldset", attributes, el("legend", {}, legend), list.map(radio));
}
