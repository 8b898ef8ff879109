// The objects that the page shows. They are what the batch will give: results/corrections.py has the same rules.
//
// The work's layer of objects is UNCHECKED everywhere, until the user corrects or accepts them. From then on each pixel
// has NO_OBJECT, or a higher number. An object is a part with one number, and with one class if classes are painted.
"use strict";

const [UNCHECKED, NO_OBJECT, HIGHEST_NUMBER] = [0, 1, 2 ** 16 - 1];
// Those of results/object_pictures.py.
const OUTLINE_COLOURS = ["#ffeb00", "#00e6ff", "#ff4646", "#46ff5a", "#ff6eff", "#ffa01e", "#82a0ff"].map(rgbOf);

// The prediction, with what is painted in its place.
function shownSlots(work, prediction) {
  const slots = prediction ? mapBytes(prediction.indices, prediction.slots) : new Uint8Array(work.paint.length);
  return fillRuns(slots, runsOf(work.mask(), work.width));
}

// Runs whose value is the same throughout an object, and differs between any that touch. Its lowest byte is the slot.
function objectRuns({ app: { work }, prediction, isCounting, background }) {
  const [runs, isChecked] = [new Runs(), work.objects[0] !== UNCHECKED];
  const numbers = isChecked ? runsOf(work.objects, work.width) : prediction?.numbers;
  if (!numbers) return runs.packed();
  const none = isChecked ? NO_OBJECT : 0;
  if (isCounting) {
    forEachRun(numbers, (start, end, number) => number !== none && runs.add(start, end, 256 * number));
    return runs.packed();
  }
  const hasObjects = (slot) => slot !== background && !work.classIn(slot)?.name.endsWith("*");
  const classes = keptRuns(runsOf(shownSlots(work, prediction), work.width), hasObjects);
  forEachOverlap(classes, numbers, (start, end, own, other) =>
    runs.add(start, end, 256 * numbers.values[other] + classes.values[own]),
  );
  return runs.packed();
}

// Pixels with no data are in no object, whatever is painted there.
function withData(runs, prediction) {
  if (!prediction) return runs;
  const kept = new Runs();
  forEachOverlap(runs, prediction.runsWithData, (start, end, run) => kept.add(start, end, runs.values[run]));
  return kept.packed();
}

class ShownObjects {
  // Objects are numbered from 1 in reading order, as in the tables.
  constructor(folder) {
    const { work } = folder.app;
    const all = withData(objectRuns(folder), folder.prediction);
    const { partOfRun, count, areas } = findParts(all, work.width, { byCorners: true });
    const [leastArea, numberOfPart] = [folder.settings.min_size, new Uint32Array(count)];
    [this.areas, this.slots] = [[0], [0]];
    areas.forEach((area, part) => area >= leastArea && (numberOfPart[part] = this.areas.push(area) - 1));
    forEachRun(all, (start, end, value, run) => (this.slots[numberOfPart[partOfRun[run]]] = value % 256));
    this.runs = keptRuns({ ...all, values: partOfRun.map((part) => numberOfPart[part]) }, Boolean);
    this.at = fillRuns(new Uint32Array(work.paint.length), this.runs);
    this.count = this.areas.length - 1;
    this.withSmall = { ...all, values: partOfRun.map((part) => part + 1) };
    this.tooSmall = count - this.count;
    this.isKnown = Boolean(folder.prediction) || work.objects[0] !== UNCHECKED;
  }

  runsOf(...objects) {
    return keptRuns(this.runs, (object) => objects.includes(object));
  }

  // Without a `tint`, they are only outlined. A line of their colour lies just inside, and a dark one outside.
  paint(words, grid, tint) {
    const shown = sample(this.at, grid);
    const [fills, lines] = [tint / 2, 1].map((opacity) => OUTLINE_COLOURS.map((rgb) => packed(rgb, 255 * opacity)));
    for (let at = 0; tint && at < words.length; at++) if (shown[at]) words[at] = fills[shown[at] % fills.length];
    const casing = packed(BLACK, 150);
    const outline = (at) => (words[at] = shown[at] ? lines[shown[at] % lines.length] : casing);
    forEachChange(shown, grid.width, (a, b) => [a, b].forEach(outline));
  }
}
