// Which part of the image the panels show. All share one viewport, so they move together.
"use strict";

const MOST_SCALE = 48;
const MOST_OVERLAY_PIXELS = 1_200_000; // overlays are computed pixel by pixel, so large ones forgo a dense screen

class Viewport {
  // A *view* is never changed, only replaced. `scale` is the page's pixels to one of the image's, `left` and `top` are
  // where the image's corner lies in a panel, and `width` and `height` are the panel's.
  view = { scale: 1, left: 0, top: 0, width: 1, height: 1 };
  isFitted = true;

  constructor(image, onChange) {
    Object.assign(this, { image, onChange });
  }

  get fittingScale() {
    return Math.min(this.view.width / this.image.width, this.view.height / this.image.height);
  }

  get centre() {
    return this.toImage({ x: this.view.width / 2, y: this.view.height / 2 });
  }

  toImage({ x, y }) {
    return { x: (x - this.view.left) / this.view.scale, y: (y - this.view.top) / this.view.scale };
  }

  toPanel({ x, y }) {
    return { x: this.view.left + x * this.view.scale, y: this.view.top + y * this.view.scale };
  }

  // Puts a point of the image at a place in the panel, as nearly as keeps the image in sight.
  show(point, wantedScale, place = { x: this.view.width / 2, y: this.view.height / 2 }) {
    const { width, height } = this.view;
    const scale = clamp(wantedScale, Math.min(this.fittingScale, 1), Math.max(this.fittingScale, MOST_SCALE));
    this.isFitted = scale === this.fittingScale;
    const placed = (corner, room, length) => {
      if (scale <= this.fittingScale) return Math.round((room - length) / 2);
      const margin = Math.max(room - length, room / 2);
      return clamp(corner, room - margin - length, margin);
    };
    const left = placed(place.x - point.x * scale, width, this.image.width * scale);
    const top = placed(place.y - point.y * scale, height, this.image.height * scale);
    this.view = { scale, left, top, width, height };
    this.onChange();
  }

  fit() {
    this.show(this.centre, this.fittingScale);
  }

  resize(width, height) {
    if (width === this.view.width && height === this.view.height) return;
    const { centre } = this;
    this.view = { ...this.view, width, height };
    this.show(centre, this.isFitted ? this.fittingScale : this.view.scale);
  }

  zoom(factor, place = { x: this.view.width / 2, y: this.view.height / 2 }) {
    this.show(this.toImage(place), this.view.scale * factor, place);
  }

  // Moves no further than brings the point into sight.
  reveal(point) {
    const { width, height, scale } = this.view;
    const { x, y } = this.toPanel(point);
    if (x >= 0 && y >= 0 && x < width && y < height) return;
    this.show(point, scale, { x: clamp(x, 0.1 * width, 0.9 * width), y: clamp(y, 0.1 * height, 0.9 * height) });
  }
}

// The part of an overlay that the image covers, and the image's column or row under each of its own.
function gridOf(view, image) {
  const density = devicePixelRatio >= 2 && 4 * view.width * view.height <= MOST_OVERLAY_PIXELS ? 2 : 1;
  const scale = view.scale * density;
  const along = (corner, room, length) => {
    const origin = Math.round(corner * density);
    const first = clamp(origin, 0, room * density - 1);
    const count = Math.max(Math.min(Math.round(origin + length * scale), room * density) - first, 1);
    return [
      first,
      Int32Array.from({ length: count }, (_, i) =>
        clamp(Math.floor((first + i + 0.5 - origin) / scale), 0, length - 1),
      ),
    ];
  };
  const [left, columns] = along(view.left, view.width, image.width);
  const [top, rows] = along(view.top, view.height, image.height);
  return {
    density,
    scale,
    left,
    top,
    columns,
    rows,
    width: columns.length,
    height: rows.length,
    imageWidth: image.width,
  };
}

// The values of a full-size array at each pixel of the grid.
function sample(values, { columns, rows, width, imageWidth }) {
  const sampled = new values.constructor(width * rows.length);
  rows.forEach((row, y) => {
    if (row === rows[y - 1]) return sampled.copyWithin(y * width, (y - 1) * width, y * width);
    for (let x = 0, from = row * imageWidth, to = y * width; x < width; x++)
      sampled[to + x] = values[from + columns[x]];
  });
  return sampled;
}
