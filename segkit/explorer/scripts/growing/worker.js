// The worker. Its first message describes the image. Each later one holds strokes, and is answered with their mask.
"use strict";

// Against fingerprinting, a browser may change what is read from a canvas: a little, or beyond all use.
function canReadCanvas() {
  const pen = new OffscreenCanvas(8, 8).getContext("2d");
  pen.fillStyle = "rgb(100, 100, 100)";
  pen.fillRect(0, 0, 8, 8);
  return pen.getImageData(0, 0, 8, 8).data.every((value, i) => i % 4 === 3 || Math.abs(value - 100) < 8);
}

class GrowingImage {
  constructor({ width, height, regionCount, runs, colourSums, borders, constants, tiles }) {
    Object.assign(this, { width, height, regionCount, runs, colourSums, constants });
    this.regionAt = fillRuns(new (regionCount < 2 ** 16 ? Uint16Array : Uint32Array)(width * height), runs);
    this.borders = new Map();
    borders.strengths.forEach((strength, i) => {
      this.borders.set(this.keyOf(borders.pairs[2 * i], borders.pairs[2 * i + 1]), {
        strength,
        level: borders.levels[i],
      });
    });
    this.colours = new Uint8ClampedArray(4 * width * height); // RGBA
    if (canReadCanvas()) tiles.forEach((tile) => this.readTile(tile));
    else this.paintMeanColours();
  }

  readTile({ top, left, bitmap }) {
    const { width, height } = bitmap;
    const pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    pen.drawImage(bitmap, 0, 0);
    const { data } = pen.getImageData(0, 0, width, height);
    for (let y = 0; y < height; y++)
      this.colours.set(data.subarray(4 * y * width, 4 * (y + 1) * width), 4 * ((top + y) * this.width + left));
    bitmap.close();
  }

  paintMeanColours() {
    const areas = new Float64Array(this.regionCount + 1);
    forEachRun(this.runs, (start, end, region) => (areas[region] += end - start));
    this.regionAt.forEach((region, pixel) => {
      for (let channel = 0; channel < 3; channel++)
        this.colours[4 * pixel + channel] = this.colourSums[3 * region + channel] / areas[region];
    });
  }

  keyOf(first, second) {
    return Math.min(first, second) * (this.regionCount + 1) + Math.max(first, second);
  }

  borderBetween(first, second) {
    return this.borders.get(this.keyOf(first, second)) ?? { strength: 0, level: 0 };
  }

  // Adds these pixels' red, green and blue to three `sums`, from `at` on.
  addColours(start, end, sums, at) {
    for (let channel = 0; channel < 3; channel++) {
      let total = 0;
      for (let pixel = start; pixel < end; pixel++) total += this.colours[4 * pixel + channel];
      sums[at + channel] += total;
    }
  }
}

// Each pixel's class, as `segkit.grow` gives it. `slots` are the classes that have strokes, in order of value.
function grow(image, runs, slots) {
  const marks = { runs, slots, pixels: fillRuns(new Uint8Array(image.width * image.height), runs) };
  const nodes = findNodes(image, marks);
  const cues = findCues(image, nodes, marks);
  if (!cues) return marks.pixels;
  const probabilities = spread(cues, image.constants);
  const slotOfNode = nodes.origins.map((_, node) => {
    const own = probabilities.map((each) => each[node]);
    return slots[own.indexOf(largest(own))];
  });
  const isAlong = alongCuts(nodes, slotOfNode);
  const [grown, doubtful] = [new Uint8Array(marks.pixels.length), new Runs()];
  forEachRun(nodes.runs, (start, end, node) => {
    if (node < 0) return;
    grown.fill(slotOfNode[node], start, end);
    if (isAlong[node] && !marks.pixels[start]) doubtful.add(start, end, DOUBTFUL);
  });
  fillRuns(grown, runs);
  if (doubtful.starts.length) refit(image, grown, doubtful);
  return grown;
}

onmessage = ({ data: description }) => {
  const image = new GrowingImage(description);
  onmessage = ({ data: { runs, slots } }) => {
    const grown = grow(image, runs, slots);
    postMessage(grown, [grown.buffer]);
  };
};
