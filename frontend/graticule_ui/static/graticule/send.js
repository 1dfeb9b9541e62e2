// Sends dropped files. Each sender returns the address of the page to open next.

import { call } from "./api.js";
import { upload } from "./resumable.js";

const RESUMABLE_BYTES = 32 << 20;

export async function sendDataset(form, files, report) {
  if (!files.length) throw new Error("The folder is empty. Choose one with images in it.");
  const name = datasetName(files);
  const fields = Object.fromEntries(new FormData(form));
  if (fields.kind) Object.assign(fields, { project: form.dataset.project, name });
  const started = await upload(form, name, files, report, (id) => call("POST", form.action, { ...fields, upload: id }));
  return `/jobs/${started.job.id}`;
}

/** Without files, it runs on the dataset that the form names. */
export async function sendBatch(form, files, report) {
  const { source, ...fields } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
  if (!files) return (await call("POST", form.action, { ...fields, dataset: source })).url;
  if (!files.length) throw new Error("The folder is empty. Choose one with images in it.");
  const name = datasetName(files);
  return (await upload(form, name, files, report, (id) => call("POST", form.action, { name, ...fields, upload: id }))).url;
}

export async function sendFile(form, files, report) {
  if (files.length !== 1) throw new Error("Choose one file at a time.");
  const answer = await upload(form, files[0].path, files, report, (id) => call("POST", form.action, { upload: id }));
  return answer.url ?? `/jobs/${answer.id}`;
}

/** Several images go one after the other, and lead to the page that lists them. */
export async function sendPrediction(form, files, report) {
  if (!files.length) throw new Error("The folder is empty. Choose one with images in it.");
  const given = new FormData(form);
  if (given.get("master")?.name) given.delete("master_id");
  const fields = [...given].filter(([, value]) => value.name ?? value.trim());
  const send = (name, value) => {
    const body = new FormData();
    for (const field of [...fields, [name, value]]) body.append(...field);
    return call("POST", form.action, body);
  };
  const [progress, failures] = [form.querySelector("progress"), []];
  const unheard = fields.some(([name]) => name === "lot" || name === "specimen") ? " Its lot or specimen may pass without it, so send it again." : "";
  progress.removeAttribute("value");
  let answer;
  for (const [done, { file }] of files.entries()) {
    const sending = file.size < RESUMABLE_BYTES ? send("image", file) : upload(form, file.name, [{ file, path: file.name }], report, (id) => send("upload", id));
    answer = await sending.catch((error) => void failures.push(`${file.name}: ${error.message}${error.job ? "" : unheard}`));
    progress.value = (done + 1) / files.length;
  }
  const others = files.length - failures.length;
  if (failures.length) throw new Error(`${failures.join(" ")}${others ? ` The other ${others} are in the project's results.` : ""}`);
  const project = `/projects/${form.dataset.project}`;
  if (files.length > 1 && answer.summary && answer.specimen) {
    return `${project}/specimen?${new URLSearchParams({ lot: answer.lot ?? "", name: answer.specimen })}`;
  }
  if (files.length > 1) return `${project}/inspections`;
  return answer.url ?? `/jobs/${answer.id}`;
}

function datasetName(files) {
  const roots = new Set(files.map(({ path }) => path.split("/")[0]));
  const name = roots.size === 1 ? [...roots][0].replace(/\.zip$/i, "") : "";
  return name.slice(0, 200) || `Upload of ${new Date().toISOString().slice(0, 10)}`;
}
