// The deep-zoom picture, and a canvas over it that is drawn in image pixels.

export class Viewer {
  /** Called with the canvas's context whenever it must be drawn again. */
  paint = () => {};
  #pending = false;

  constructor(element, { image, width, height, tilePx }) {
    const root = `/api/v1/images/${image}`;
    const top = Math.ceil(Math.log2(Math.max(width, height)));
    const tiles = {
      width,
      height,
      tileSize: tilePx,
      maxLevel: top,
      minLevel: Math.min(top, Math.log2(tilePx)),
      getTileUrl: (level, column, row) => `${root}/tiles/${top - level}/${column}/${row}`,
    };
    Object.assign(this, { element, size: [width, height], canvas: element.querySelector("canvas") });
    this.dragon = OpenSeadragon({
      element,
      tileSources: tilePx ? tiles : { type: "image", url: `${root}/preview`, buildPyramid: false },
      drawer: "canvas",
      showNavigationControl: false,
      keyboardNavEnabled: false,
      animationTime: 0.2,
      maxZoomPixelRatio: 24,
      zoomPerScroll: 1.4,
      gestureSettingsMouse: { clickToZoom: false },
      gestureSettingsTouch: { dblClickToZoom: false, flickEnabled: false },
      gestureSettingsPen: { clickToZoom: false },
    });
    for (const event of ["open", "update-viewport", "resize"]) this.dragon.addHandler(event, () => this.#draw());
    this.dragon.addHandler("open", () => (element.dataset.open = ""));
  }

  /** Screen pixels to an image pixel. */
  get zoom() {
    return (this.dragon.viewport.getZoom(true) * this.element.clientWidth) / this.size[0];
  }

  /** The visible part of the image's plane. */
  get view() {
    const { x, y, width, height } = this.dragon.viewport.getBounds(true);
    return [x, y, x + width, y + height].map((value) => value * this.size[0]);
  }

  /** A position on the viewer as the nearest point of the image. */
  toImage({ x, y }) {
    return [x, y].map((value, axis) => Math.min(Math.max(this.view[axis] + value / this.zoom, 0), this.size[axis]));
  }

  fit() {
    this.dragon.viewport.goHome();
  }

  redraw() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    this.#pending = false;
    if (!this.dragon.world.getItemCount()) return;
    const { canvas, element, view } = this;
    const scale = this.zoom * devicePixelRatio;
    // Setting the size also clears it.
    canvas.width = element.clientWidth * devicePixelRatio;
    canvas.height = element.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.setTransform(scale, 0, 0, scale, -view[0] * scale, -view[1] * scale);
    this.paint(context);
  }
}
