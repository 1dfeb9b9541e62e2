import { call, isJob, onSubmit, shown } from "./api.js";
import { enableBulk } from "./bulk.js";
import "./comma.js";
import { enableDrop } from "./drop.js";
import { sendBatch, sendDataset, sendFile, sendPrediction } from "./send.js";

const senders = { batch: sendBatch, dataset: sendDataset, file: sendFile, prediction: sendPrediction };

for (const form of document.querySelectorAll("form[data-send]")) enableDrop(form, senders[form.dataset.send]);
for (const form of document.querySelectorAll("form#bulk")) enableBulk(form);

/** An empty number or hidden field stands for null, and checkboxes give a list. */
function fieldsOf(form) {
  const given = new FormData(form);
  const valueOf = ({ name, type }) =>
    type === "checkbox" ? given.getAll(name) : given.get(name) || (["number", "hidden"].includes(type) ? null : "");
  const fields = [...form.elements].filter((each) => each.name && !each.disabled);
  return Object.fromEntries(fields.map((each) => [each.name, valueOf(each)]));
}
// A form that is one call to the API. It then shows the job that it started, or else the page afresh.
// The document listens, because live pages replace their forms.
document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  if (!form.dataset.api) return;
  event.preventDefault();
  shown(async () => {
    const answer = await call(form.dataset.api, form.action, fieldsOf(form));
    if (form.dataset.then) location.assign(form.dataset.then);
    else if (isJob(answer)) location.assign(`/jobs/${answer.id}`);
    else location.reload();
  })();
});

for (const form of document.querySelectorAll("form[data-send=batch]")) {
  onSubmit(form, async () => location.assign(await sendBatch(form, null)));
}

// A live page that replaced a button between its press and its release would lose the click. The next poll catches up.
let isPressed = false;
for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
  document.addEventListener(type, (event) => (isPressed = type === "pointerdown" && event.target.closest("a, button") && !event.button));
}
document.addEventListener("htmx:beforeSwap", (event) => {
  if (isPressed && event.detail.requestConfig.elt.matches("[hx-trigger^=every]")) event.preventDefault();
});

// Otherwise a reload would send the form again, and make a second token.
if (document.getElementById("new-token")) history.replaceState(null, "", location.href);

for (const box of document.querySelectorAll("[data-shows]")) {
  const show = () => (document.getElementById(box.dataset.shows).hidden = !box.checked);
  box.addEventListener("change", show);
  show();
}
