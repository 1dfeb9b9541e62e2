// The labels' panel and the toolbar.

import { onSubmit } from "../api.js";
import { colourOf } from "./painting.js";

const byId = (id) => document.getElementById(id);

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

export function connectPanel(editor) {
  const { labels, setup } = editor;
  const tools = document.querySelectorAll("button[data-tool]");

  function classButton(name, place) {
    const button = element("button");
    const count = editor.shapes.filter((shape) => shape.label === name).length;
    const chosen = !setup.takesObjects ? labels.now.label : setup.editable && (editor.selected?.label ?? editor.currentClass);
    if (setup.takesObjects) button.append(element("i"), element("span", name), element("b", count));
    else button.append(element("span", name));
    if (setup.editable && place < 9) button.append(element("kbd", (button.dataset.key = place + 1)));
    button.style.setProperty("--colour", colourOf(editor.classes, name));
    Object.assign(button, { disabled: !setup.editable, ariaPressed: name === chosen, onclick: () => editor.useClass(name) });
    return button;
  }

  function show() {
    const { status, label } = labels.now;
    // The list is rebuilt only when it differs, or a save in the background would swallow a click on it.
    const buttons = editor.classes.map(classButton);
    if (buttons.map((each) => each.outerHTML).join("") !== byId("classes").innerHTML) byId("classes").replaceChildren(...buttons);
    byId("status").textContent = status;
    byId("status").className = `tag ${status === "complete" ? "good" : "warn"}`;
    byId("saving").textContent = labels.saving;
    Object.assign(byId("merged"), { textContent: labels.notice, hidden: !labels.notice });
    if (!setup.editable) return;
    for (const button of tools) button.ariaPressed = editor.tool === editor.tools[button.dataset.tool];
    byId("undo").disabled = !labels.canUndo;
    byId("redo").disabled = !labels.canRedo;
    if (setup.takesObjects) byId("delete").disabled = !editor.selected;
    const finish = !setup.takesObjects ? "Confirm" : editor.shapes.length ? "Mark as complete" : "Mark as empty";
    byId("complete").textContent = `${status === "complete" ? "Make it a draft" : finish} (C)`;
    byId("complete").hidden = !setup.takesObjects && !label;
  }

  editor.addEventListener("change", show);
  show();
  if (!setup.editable) return;
  for (const button of tools) button.onclick = () => editor.useTool(button.dataset.tool);
  byId("undo").onclick = () => editor.tool.takeBack?.() ? editor.viewer.redraw() : labels.undo();
  byId("redo").onclick = () => labels.redo();
  if (setup.takesObjects) byId("delete").onclick = () => editor.replaceSelected();
  byId("complete").onclick = () => labels.change({ status: labels.now.status === "complete" ? "draft" : "complete" });
  onSubmit(byId("new-class"), ({ target }) => {
    if (target.elements.label.value.trim()) editor.useClass(target.elements.label.value);
    target.reset();
    document.activeElement.blur();
  });
  editor.useTool("select");
}
