// Sends dropped files. Each sender returns the address of the page to open next.

import { call } from "./api.js";
import { upload } from "./resumable.js";

export async function sendDataset(form, files, report) {
  if (!files.length) throw new Error("The folder is empty. Choose one with images in it.");
  const name = datasetName(files);
  const fields = Object.fromEntries(new FormData(form));
  if (fields.kind) Object.assign(fields, { project: form.dataset.project, name });
  const started = await upload(form, name, files, report, (id) => call("POST", form.action, { ...fields, upload: id }));
  return `/jobs/${started.job.id}`;
}

export async function sendPrediction(form, files) {
  const body = new FormData();
  for (const { file } of files) body.append("image", file);
  form.querySelector("progress").removeAttribute("value");
  const answer = await call("POST", form.action, body);
  return answer.url ?? `/jobs/${answer.id}`;
}

function datasetName(files) {
  const roots = new Set(files.map(({ path }) => path.split("/")[0]));
  const name = roots.size === 1 ? [...roots][0].replace(/\.zip$/i, "") : "";
  return name.slice(0, 200) || `Upload of ${new Date().toISOString().slice(0, 10)}`;
}
