// Geometry of labelled objects, in image pixels. Objects are never changed in place, so undo can keep the old ones.

const paths = new WeakMap();
const probe = new OffscreenCanvas(1, 1).getContext("2d");
const tidy = (value) => Math.round(value * 100) / 100;

export const boxOf = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)].map(tidy);
export const hasArea = ({ box: [x0, y0, x1, y1] }) => x0 < x1 && y0 < y1;

export function withOutline(shape, outline) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [ring] of outline) {
    ring.forEach((value, place) => {
      box[place % 2] = Math.min(box[place % 2], value);
      box[2 + (place % 2)] = Math.max(box[2 + (place % 2)], value);
    });
  }
  return { ...shape, box, outline };
}

/** A bare box is a ring of its four corners. */
export function ringsOf({ outline, box: [x0, y0, x1, y1] }) {
  return outline?.length ? outline.flat() : [[x0, y0, x1, y0, x1, y1, x0, y1]];
}

export function pathOf(shape) {
  if (!paths.has(shape)) paths.set(shape, new Path2D(ringsOf(shape).map((ring) => `M${ring.join(" ")}Z`).join("")));
  return paths.get(shape);
}

/** The smallest object under a point, so that one inside another can be picked. */
export function shapeAt(shapes, [x, y]) {
  const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
  return shapes
    .filter(({ box }) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3])
    .filter((shape) => probe.isPointInPath(pathOf(shape), x, y, "evenodd"))
    .sort((first, second) => area(first) - area(second))[0];
}

/** The nearest corner within reach or, with `edges`, the corner that ends the nearest edge: {ring, place}. */
export function cornerAt(shape, [x, y], reach, edges = false) {
  let nearest;
  for (const ring of ringsOf(shape)) {
    for (let place = 0; place < ring.length; place += 2) {
      const [endX, endY] = [ring[place], ring[place + 1]];
      const [backX, backY] = [ring.at(place - 2) - endX, ring.at(place - 1) - endY];
      const along = edges ? ((x - endX) * backX + (y - endY) * backY) / (backX ** 2 + backY ** 2 || 1) : 0;
      const share = Math.min(1, Math.max(0, along));
      const distance = Math.hypot(endX + share * backX - x, endY + share * backY - y);
      if (distance <= reach) [reach, nearest] = [distance, { ring, place }];
    }
  }
  return nearest;
}

/** Removes `count` corners at a place, and puts `point` there if it is given. */
export function spliced(shape, { ring, place }, count, point = []) {
  if (!shape.outline?.length) return { ...shape, box: boxOf(point, [ring[(place + 4) % 8], ring[(place + 5) % 8]]) };
  const changed = ring.toSpliced(place, 2 * count, ...point.map(tidy));
  return withOutline(shape, shape.outline.map((piece) => piece.map((each) => (each === ring ? changed : each))));
}

/** Moves an object, but not out of the image. */
export function moved(shape, by, size) {
  const step = by.map((value, axis) => Math.min(Math.max(value, -shape.box[axis]), size[axis] - shape.box[axis + 2]));
  const shift = (values) => values.map((value, place) => tidy(value + step[place % 2]));
  return { ...shape, box: shift(shape.box), outline: (shape.outline ?? []).map((piece) => piece.map(shift)) };
}
