// What is drawn over the picture.

import { pathOf, ringsOf } from "./shapes.js";

// Okabe and Ito's colours, which differ for every kind of colour vision.
const COLOURS = ["#e69f00", "#56b4e9", "#00c08b", "#f0e442", "#cc79a7", "#ff6b1a", "#2f8fdd", "#ffffff"];

export const colourOf = (classes, label) => COLOURS[Math.max(0, classes.indexOf(label)) % COLOURS.length];

export function paintCrop(context, [x0, y0, x1, y1], [width, height]) {
  context.beginPath();
  context.rect(0, 0, width, height);
  context.rect(x0, y0, x1 - x0, y1 - y0);
  context.fillStyle = "rgb(20 110 220 / .5)";
  context.fill("evenodd");
}

export function paintShapes(context, shapes, classes, { view, zoom }) {
  // A line of one device pixel is drawn by a much quicker route, which matters with a thousand objects in view.
  const visible = shapes.filter(({ box }) => box[2] > view[0] && box[3] > view[1] && box[0] < view[2] && box[1] < view[3]);
  context.lineWidth = (visible.length > 400 ? 0.99 / devicePixelRatio : 2) / zoom;
  for (const [label, alike] of Map.groupBy(visible, (shape) => shape.label)) {
    context.strokeStyle = colourOf(classes, label);
    for (const shape of alike) context.stroke(pathOf(shape));
  }
}

export function paintSelected(context, shape, classes, { zoom }) {
  context.fillStyle = `${colourOf(classes, shape.label)}55`;
  context.fill(pathOf(shape), "evenodd");
  for (const ring of ringsOf(shape)) paintLine(context, ring, zoom, true);
}

/** A white line with a handle on each point. */
export function paintLine(context, points, zoom, closed = false) {
  context.strokeStyle = "#fff";
  context.lineWidth = 1.5 / zoom;
  context.stroke(new Path2D(`M${points.join(" ")}${closed ? "Z" : ""}`));
  context.beginPath();
  for (let place = 0; place < points.length; place += 2) {
    context.rect(points[place] - 3 / zoom, points[place + 1] - 3 / zoom, 6 / zoom, 6 / zoom);
  }
  context.fillStyle = "#18222c";
  context.fill();
  context.stroke();
}

/** A bar of a round length that follows the zoom. */
export function showScaleBar(element, umPerPx, zoom) {
  const longest = (160 * umPerPx) / zoom;
  const decade = 10 ** Math.floor(Math.log10(longest));
  const length = decade * ([5, 2].find((step) => step * decade <= longest) ?? 1);
  const [unit, size] = length >= 1000 ? ["mm", 1000] : length >= 1 ? ["µm", 1] : ["nm", 0.001];
  element.style.width = `${(length / umPerPx) * zoom}px`;
  element.textContent = `${+(length / size).toPrecision(1)} ${unit}`;
  element.hidden = false;
}
