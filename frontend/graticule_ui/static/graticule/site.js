import { followCropForm, followToggle } from "./overlays.js";
import { enableDrop } from "./drop.js";
import { sendDataset, sendPrediction } from "./send.js";

const senders = { dataset: sendDataset, prediction: sendPrediction };

for (const form of document.querySelectorAll("form[data-send]")) enableDrop(form, senders[form.dataset.send]);
for (const box of document.querySelectorAll("[data-shows]")) followToggle(box);
for (const form of document.querySelectorAll("form[data-crop]")) followCropForm(form);
