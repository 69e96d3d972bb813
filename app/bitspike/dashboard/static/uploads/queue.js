// Dropped or chosen files, sent in turn, with an account of what became of each.

import { closeButton, dialog, openDialog, say } from "../actions/dialog.js";
import { streamAddress } from "../address.js";
import { mayWrite } from "../api.js";
import { el, update } from "../dom.js";
import { announceChange, poll } from "../live.js";
import { optionFields, optionsOf, signature, withFix } from "./options.js";
import { isTaken, send, unusedName } from "./send.js";

const UNFINISHED_ITEM = "bitspike-uploads";
let sending = Promise.resolve();
let unfinished = [];
// Leaving the page fails the request that is under way, which says nothing of its outcome.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));
addEventListener("pageshow", () => (isLeaving = false));

function noteUnfinished(jobs) {
  unfinished = jobs;
  if (isLeaving) return;
  const notes = jobs.map(({ file, name, replace }) => ({ file: file.name, name, replace }));
  sessionStorage.setItem(UNFINISHED_ITEM, JSON.stringify(notes));
}

const storedLink = (name, href = streamAddress(name)) => [
  "Stored as ",
  el("a.link", { href, onclick: () => dialog.close() }, name),
  ".",
];

/** Nothing is offered that has been tried before, so every offer is a step forward. */
function retryForm(job, error, retry) {
  const isUntried = (options) => !job.refused.has(signature(options));
  const fixes = error.fixes
    .map((fix) => withFix(job.options, fix))
    .filter(([, options]) => isUntried(options))
    .map(([text, options]) =>
      el("button", { type: "button", onclick: () => retry(options) }, text),
    );
  const hasOptions = error.status === 422;
  const again = el("button.primary", { disabled: hasOptions }, "Try again");
  const form = el(
    "form",
    {
      oninput: () => (again.disabled = !isUntried(optionsOf(form))),
      onsubmit(event) {
        event.preventDefault();
        retry(hasOptions ? optionsOf(form) : job.options);
      },
    },
    el("p.problem", { role: "alert" }, error.message),
    fixes.length > 0 && el("div.fixes", {}, fixes),
    hasOptions && optionFields(job.options, job.columns),
    ![413, 415].includes(error.status) && el("div", {}, again),
  );
  return form;
}

/** A job has a `file`; to read one again, also its stream's `name`, `options` and `replace`. */
function run(jobs) {
  const items = jobs.map(({ file }) => el("li", {}, el("h3", {}, file.name), el("div")));
  const list = el("ul.uploads", {}, items);
  const title = jobs.length > 1 ? `Reading ${jobs.length} files` : "Reading a file";
  const show = () => openDialog(title, list, el("footer", {}, closeButton("Close")));

  function start(job, item) {
    const tell = (...nodes) => item.lastChild.replaceChildren(...nodes);
    tell(el("progress", { "aria-label": "Scoring" }));
    noteUnfinished([...unfinished, job]);
    sending = sending.then(async () => {
      try {
        if (!job.replace) job.name = await unusedName(job.file);
        noteUnfinished(unfinished);
        const address = await send(job);
        tell(...storedLink(job.name, address));
        if (jobs.length === 1 && dialog.open && list.isConnected) {
          location.hash = address;
          dialog.close();
        } else if (!dialog.open) say(`${job.file.name} is stored as ${job.name}.`);
      } catch (error) {
        if (error.status === 422) job.refused.add(signature(job.options));
        const retry = (options) => start(Object.assign(job, { options }), item);
        const isRefusal = error.status >= 400 && error.status < 500;
        const outcome = isRefusal ? "It was not stored." : "It is stored whole, or not at all.";
        tell(el("p", {}, outcome), retryForm(job, error, retry));
        if (!dialog.open || !list.isConnected) show();
      }
      noteUnfinished(unfinished.filter((other) => other !== job));
      announceChange();
    });
  }

  show();
  jobs.forEach((job, at) => start({ options: {}, refused: new Set(), ...job }, items[at]));
}

export const upload = (files) => run(files.map((file) => ({ file })));

export function chooseFiles(onChosen, attributes) {
  function onchange({ target }) {
    if (target.files.length) onChosen([...target.files]);
    target.value = "";
  }
  return el("input", { type: "file", hidden: true, onchange, ...attributes });
}

export function askToReadAgain(name, { file, options, report }) {
  const picker = !file && el("input", { type: "file", required: true });
  function onsubmit(event) {
    event.preventDefault();
    const job = { name, options: optionsOf(event.target), columns: report.columns, replace: true };
    run([{ ...job, file: file ?? picker.files[0] }]);
  }
  const form = el(
    "form",
    { onsubmit },
    el("p.hint", {}, "The stream’s rows and incidents are replaced, unless the file is refused."),
    picker && el("label", {}, "The file, once more", picker),
    optionFields(options, report.columns),
    el("footer", {}, closeButton("Cancel"), el("button.primary", {}, "Read again")),
  );
  openDialog(`Read ${name} again`, form);
}

/** After a reload. The server may still be at work on a file that it had all of. */
export function accountForInterrupted() {
  const notes = JSON.parse(sessionStorage.getItem(UNFINISHED_ITEM)) ?? [];
  if (!notes.length || unfinished.length) return;
  noteUnfinished([]);
  const [list, closing] = [el("ul.uploads"), new AbortController()];
  openDialog("An upload was interrupted", list, el("footer", {}, closeButton("Close")));
  dialog.addEventListener("close", () => closing.abort(), { once: true });
  async function account({ file, name, replace }) {
    const stored = name && (await isTaken(name)) && storedLink(name);
    const doubt = stored && replace && " Check whether it was read with the new options.";
    const outcome = el("p", {}, stored || "Nothing of it is stored. Drop it again.", doubt);
    return el("li", {}, el("h3", {}, file), outcome);
  }
  poll(2, closing.signal, async () => update(list, await Promise.all(notes.map(account))));
}

export function acceptDrops() {
  const veil = document.getElementById("drop-veil");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = !mayWrite();
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener("drop", (event) => {
    const files = [...event.dataTransfer.files];
    veil.hidden = true;
    if (!files.length) return;
    event.preventDefault();
    if (mayWrite()) upload(files);
    else say("Adding a file takes a write key.", undefined, "failed");
  });
}
