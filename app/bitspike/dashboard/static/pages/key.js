import { apiKey } from "../api.js";
import { el } from "../dom.js";

export function keyPage(refused, onEntered) {
  const key = el("input", {
    type: "password",
    required: true,
    autocomplete: "off",
  });
  const remember = el("input", { type: "checkbox" });
  const onsubmit = (event) => {
    event.preventDefault();
    apiKey.set(key.value.trim(), remember.checked);
    onEntered();
  };
  const node = el(
    "form.card.key",
    { onsubmit },
    el("h1", {}, "This server needs an API key"),
    el("p.hint", {}, "A read key shows everything. Changing anything takes a write key."),
    refused && el("p.problem", { role: "alert" }, "That key is not known."),
    el("label", {}, "API key", key),
    el("label.inline", {}, remember, "Remember it in this browser"),
    el("button.primary", {}, "Open"),
  );
  return { node, title: "API key" };
}
