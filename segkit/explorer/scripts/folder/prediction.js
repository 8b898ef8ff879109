// What the model makes of this image.
"use strict";

const STRIPE = 5; // its width, in the page's pixels
const FULL_DOUBT = 0.35; // where this share of the votes goes to other classes, the picture is at its brightest

class Prediction {
  // `indices` count the model's classes from 1, with 0 for none. `doubt` is the votes against them, from 0 to 255.
  // `numbers` are runs that tell its objects apart. A model that only counts has no classes.
  static async fetch(work, image) {
    const response = await ask("GET", "prediction", { image });
    const [facts, planes] = [JSON.parse(response.headers.get("Facts")), await bytesOf(response)];
    const size = work.paint.length;
    const runs = new Uint32Array(planes.slice(2 * size).buffer);
    return Object.assign(new Prediction(), facts, {
      work,
      indices: planes.subarray(0, size),
      runsWithData: runsOf(planes.subarray(0, size).map(Boolean), work.width),
      doubt: planes.subarray(size, 2 * size),
      numbers: runsOfLengths(runs.subarray(0, runs.length / 2), runs.subarray(runs.length / 2)),
    });
  }

  // By index. A class that the folder no longer has gives 0.
  get slots() {
    return [0, ...this.names.map((name) => this.work.scheme.classes.find((each) => each.name === name)?.slot ?? 0)];
  }

  describe(pixel) {
    const name = this.work.paint[pixel] !== ERASED && this.names[this.indices[pixel] - 1];
    return name ? `predicted ${name}, ${Math.round(100 - this.doubt[pixel] / 2.55)}% of the votes` : null;
  }

  // Within an edit. It fills only what the user has neither painted nor erased.
  accept() {
    const { work } = this;
    const slots = mapBytes(this.indices, this.slots);
    for (const layer of EDITED_LAYERS)
      forEachRun(runsOf(work[layer], work.width), (start, end) => slots.fill(0, start, end));
    forEachRun(runsOf(slots, work.width), (start, end, slot) => work.fill("paint", start, end, slot));
  }

  // The class in the slot `background` stays bare.
  paint(words, grid, tint, background) {
    const [paint, strokes] = EDITED_LAYERS.map((layer) => sample(this.work[layer], grid));
    const isFree = (at) => !paint[at] && !strokes[at];
    if (byId("show-doubt").checked) {
      const doubt = sample(this.doubt, grid);
      const veils = Uint32Array.from({ length: 256 }, (_, own) =>
        packed(BLACK, 215 * Math.max(1 - own / 255 / FULL_DOUBT, 0)),
      );
      for (let at = 0; at < words.length; at++) if (!words[at] && isFree(at)) words[at] = veils[doubt[at]];
    } else if (byId("show-prediction").checked) this.paintStripes(words, grid, tint, isFree, background);
  }

  paintStripes(words, grid, tint, isFree, background) {
    const colours = this.slots.map((slot) => slot && slot !== background && rgbOf(this.work.classIn(slot).colour));
    const [stripes, edges] = [Math.min(1.5 * tint, 1), 1].map((opacity) =>
      colours.map((rgb) => rgb && tintOf(rgb, opacity)),
    );
    const [indices, width] = [sample(this.indices, grid), STRIPE * grid.density];
    for (let y = 0, at = 0; y < grid.height; y++) {
      for (let x = 0; x < grid.width; x++, at++) {
        if ((x + y) % (2 * width) < width && !words[at] && isFree(at)) words[at] = stripes[indices[at]];
      }
    }
    forEachChange(indices, grid.width, (...sides) =>
      sides.forEach((at) => isFree(at) && (words[at] = edges[indices[at]])),
    );
  }
}
