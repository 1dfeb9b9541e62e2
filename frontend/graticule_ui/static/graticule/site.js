import { call, onSubmit } from "./api.js";
import { enableBulk } from "./bulk.js";
import { enableDrop } from "./drop.js";
import { sendDataset, sendPrediction } from "./send.js";

const senders = { dataset: sendDataset, prediction: sendPrediction };

for (const form of document.querySelectorAll("form[data-send]")) enableDrop(form, senders[form.dataset.send]);
for (const form of document.querySelectorAll("form#bulk")) enableBulk(form);

// A form that is one call to the API. It then shows the job that it started, or else the page afresh.
for (const form of document.querySelectorAll("form[data-api]")) {
  onSubmit(form, async () => {
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
    const answer = await call(form.dataset.api, form.action, Object.fromEntries(new FormData(form)));
    if (answer?.state) location.assign(`/jobs/${answer.id}`);
    else if (form.dataset.then) location.assign(form.dataset.then);
    else location.reload();
  });
}

for (const box of document.querySelectorAll("[data-shows]")) {
  const show = () => (document.getElementById(box.dataset.shows).hidden = !box.checked);
  box.addEventListener("change", show);
  show();
}
