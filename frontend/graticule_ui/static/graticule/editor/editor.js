// The editor's state: the tool, the class to draw with, and the selected object.

import { paintCrop, paintSelected, paintShapes, showScaleBar } from "./painting.js";
import { connectPointer, makeTools } from "./tools.js";

/** Sends "change" whenever the panel has something new to show. */
export class Editor extends EventTarget {
  selected;
  /** The selected object while it is being dragged. */
  dragged;
  overlays = true;
  /** Called with a line's length in pixels. */
  calibrate;

  constructor(setup, viewer, labels) {
    super();
    Object.assign(this, { setup, viewer, labels, crop: setup.crop, classes: [...(setup.classes ?? [])] });
    this.currentClass = sessionStorage.getItem(`class ${setup.dataset}`) ?? this.classes[0] ?? "object";
    if (setup.takesObjects && setup.editable) this.#know(this.currentClass);
    this.tools = makeTools(this);
    this.tool = setup.editable ? this.tools.select : {};
    connectPointer(this);
    viewer.paint = (context) => this.#paint(context);
    labels?.addEventListener("change", () => this.#changed());
  }

  get shapes() {
    return this.labels?.now.objects ?? [];
  }

  hint(text) {
    document.getElementById("hint").textContent = text;
  }

  useTool(name) {
    this.tool.cancel?.();
    this.tool = this.tools[name];
    this.viewer.element.dataset.tool = name;
    if (this.setup.takesObjects || name !== "select") this.hint(this.tool.hint);
    this.#changed();
  }

  /** Labels the image or the selected object, and later objects. */
  useClass(name) {
    const label = this.#know(name);
    sessionStorage.setItem(`class ${this.setup.dataset}`, (this.currentClass = label));
    if (!this.setup.takesObjects) this.labels.change({ label, status: "complete" });
    else if (this.selected && this.tool === this.tools.select) this.replaceSelected({ ...this.selected, label });
    this.#changed();
  }

  select(shape) {
    this.selected = shape;
    this.#changed();
  }

  add(shape) {
    this.selected = { ...shape, label: this.currentClass };
    this.labels.change({ objects: [...this.shapes, this.selected] });
  }

  /** With nothing, deletes it. */
  replaceSelected(shape) {
    const old = this.selected;
    [this.selected, this.dragged] = [shape, null];
    if (old && old !== shape) this.labels.change({ objects: this.shapes.flatMap((each) => (each !== old ? [each] : shape ? [shape] : [])) });
  }

  #know(name) {
    const known = this.classes.find((each) => each.toLowerCase() === name.trim().toLowerCase());
    if (!known) this.classes.push(name.trim());
    return known ?? name.trim();
  }

  #changed() {
    if (!this.shapes.includes(this.selected)) this.selected = this.dragged = null;
    for (const label of new Set([this.labels?.now.label, ...this.shapes.map((shape) => shape.label)])) if (label) this.#know(label);
    this.viewer.redraw();
    this.dispatchEvent(new Event("change"));
  }

  #paint(context) {
    const { viewer, classes, selected } = this;
    if (this.setup.umPerPx) showScaleBar(document.getElementById("scale-bar"), this.setup.umPerPx, viewer.zoom);
    if (this.overlays) {
      if (this.crop) paintCrop(context, this.crop, viewer.size);
      paintShapes(context, this.shapes.filter((shape) => shape !== selected), classes, viewer);
      if (selected) paintSelected(context, this.dragged ?? selected, classes, viewer);
    }
    this.tool.paint?.(context);
  }
}
