// The crop and the scale. Saving either reloads the page, once the labels are safe.

import { call, onSubmit } from "../api.js";

export function connectCrop(editor) {
  const form = document.getElementById("crop");
  const { image, width, height, crop } = editor.setup;
  const margins = { left: crop[0], top: crop[1], right: width - crop[2], bottom: height - crop[3] };
  for (const [side, value] of Object.entries(margins)) form.elements[side].value = value;
  form.addEventListener("input", () => {
    const [left, top, right, bottom] = Object.keys(margins).map((side) => +form.elements[side].value);
    editor.crop = [left, top, width - right, height - bottom];
    editor.viewer.redraw();
  });
  onSubmit(form, async ({ submitter }) => {
    await editor.labels.flush();
    const chosen = submitter?.name === "detected" ? null : editor.crop;
    await call("PUT", `images/${image}/crop`, { crop: chosen, same_size: form.elements.same_size.checked });
    location.reload();
  });
}

export function connectCalibration(editor) {
  const dialog = document.getElementById("calibration");
  const form = dialog.querySelector("form");
  const { image, dataset, project, width, height } = editor.setup;
  let length_px;
  editor.calibrate = (length) => {
    length_px = length;
    form.elements.pixels.value = length.toFixed(1);
    dialog.showModal();
  };
  form.elements.cancel.onclick = () => dialog.close();
  onSubmit(form, async () => {
    const { bar_length, unit, same_size, preset } = form.elements;
    const length_um = bar_length.value * unit.value;
    const which = same_size.checked ? { filter: { width, height } } : { images: [image] };
    await editor.labels.flush();
    await call("POST", `datasets/${dataset}/changes`, { ...which, set: { line: { length_px, length_um } } });
    if (preset.value.trim()) {
      await call("POST", `projects/${project}/presets`, { name: preset.value, um_per_px: length_um / length_px, width, height });
    }
    location.reload();
  });
}
