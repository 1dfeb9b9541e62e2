import { call, shown } from "../api.js";
import { Editor } from "./editor.js";
import { connectCalibration, connectCrop } from "./forms.js";
import { Labels } from "./labels.js";
import { connectPanel } from "./panel.js";
import { Viewer } from "./viewer.js";

const setup = JSON.parse(document.getElementById("setup").textContent);

/** A control's `data-key` is its shortcut. */
function onKey(editor, event) {
  if (event.target.closest("input:not([type=checkbox]), select, dialog") || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]:not([hidden])`);
  if (event.ctrlKey || event.metaKey) {
    if (!setup.editable || (key !== "z" && key !== "y")) return;
    document.getElementById(key === "y" || event.shiftKey ? "redo" : "undo").onclick();
  } else if (key === "Enter" && editor.tool.finish) editor.tool.finish();
  else if (key === "Escape") {
    editor.tool.cancel?.();
    editor.select(null);
  } else if (key === "Backspace") editor.tool.takeBack?.() ?? document.getElementById("delete")?.click();
  else if (control) control.click();
  else return;
  event.preventDefault();
  editor.viewer.redraw();
}

function guardUnsavedWork(labels) {
  addEventListener("beforeunload", (event) => labels.unsaved && event.preventDefault());
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (!link || !labels.unsaved) return;
    event.preventDefault();
    const notice = labels.notice;
    await labels.flush();
    if (labels.notice === notice) location.assign(link.href);
  });
}

shown(async () => {
  const viewer = new Viewer(document.getElementById("viewer"), setup);
  const path = `images/${setup.image}/labels${setup.version ? `?version=${setup.version}` : ""}`;
  const labels = setup.labelled ? new Labels(path, setup.takesObjects, await call("GET", path)) : null;
  const editor = new Editor(setup, viewer, labels);
  document.getElementById("fit").onclick = () => viewer.fit();
  document.getElementById("overlays").onchange = ({ target }) => {
    editor.overlays = target.checked;
    viewer.redraw();
  };
  document.addEventListener("keydown", (event) => onKey(editor, event));
  if (labels) connectPanel(editor);
  if (setup.editable) {
    connectCrop(editor);
    connectCalibration(editor);
    guardUnsavedWork(labels);
  }
  viewer.redraw();
})();
