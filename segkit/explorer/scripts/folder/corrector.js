// Correcting objects. Each correction is one edit, and the first accepts all the objects as they are shown.
"use strict";

const areaOf = ({ starts, ends }) => sum(ends) - sum(starts);

// The runs of each part, the largest first.
function partsOf(runs, width, options) {
  const { partOfRun, areas } = findParts(runs, width, options);
  const parts = Array.from(areas, (area) => ({ area, runs: new Runs() }));
  forEachRun(runs, (start, end, value, run) => parts[partOfRun[run]].runs.add(start, end, value));
  return parts.sort((a, b) => b.area - a.area).map((part) => part.runs.packed());
}

// Each pixel along a path, in turn.
function pixelsAlong({ width, height }, path) {
  const pixels = [];
  path.forEach((to, index) => {
    const from = path[index - 1] ?? to;
    const steps = Math.max(Math.abs(to.x - from.x), Math.abs(to.y - from.y), 1);
    for (let step = 0; step <= steps; step++) {
      const [x, y] = ["x", "y"].map((axis) => Math.round(from[axis] + ((to[axis] - from[axis]) * step) / steps));
      if (x >= 0 && y >= 0 && x < width && y < height) pixels.push(y * width + x);
    }
  });
  return pixels;
}

// The runs on and inside a path, once its ends are joined.
function runsWithin(work, path) {
  const { width, height } = work;
  const isInside = new Uint8Array(width * height);
  const rows = path.map(({ y }) => y);
  for (let y = Math.max(smallest(rows), 0); y <= Math.min(largest(rows), height - 1); y++) {
    const crossings = [];
    path.forEach((to, index) => {
      const from = path.at(index - 1);
      if (from.y <= y !== to.y <= y) crossings.push(from.x + ((to.x - from.x) * (y - from.y)) / (to.y - from.y));
    });
    const places = crossings.sort((a, b) => a - b).map((x) => y * width + clamp(Math.ceil(x), 0, width));
    for (let at = 0; at < places.length; at += 2) isInside.fill(1, places[at], places[at + 1]);
  }
  for (const pixel of pixelsAlong(work, [...path, path[0]])) isInside[pixel] = 1;
  return runsOf(isInside, width);
}

// The path, drawn on at each end for as long as that lies in an object.
function lengthened(work, objects, path) {
  const beyond = (end, start) => {
    const length = Math.hypot(end.x - start.x, end.y - start.y);
    const objectAt = (point) => objects.at[pixelsAlong(work, [point])[0]];
    const [own, point] = [objectAt(end), { ...end }];
    while (own && length && objectAt(point) === own) {
      point.x += (end.x - start.x) / length;
      point.y += (end.y - start.y) / length;
    }
    return point;
  };
  return [beyond(path[0], path.at(-1)), ...path, beyond(path.at(-1), path[0])];
}

class Corrector {
  constructor(app) {
    this.app = app;
    app.work.beforeCommit = (draft) => this.followPaint(draft);
  }

  get objects() {
    const { objects } = this.app.folder;
    if (!objects.isKnown) throw new Refusal("There are no objects to correct until the model has found them.");
    return objects;
  }

  objectsAlong(path) {
    const { at } = this.objects;
    return [...new Set(pixelsAlong(this.app.work, path).map((pixel) => at[pixel]))].filter(Boolean);
  }

  // Makes what is shown the user's own. Returns whether any of it was not.
  accept({ withObjects = true, isImplied = false } = {}) {
    const { work, folder } = this.app;
    const { count, tooSmall, withSmall } = this.objects;
    // Those under the minimum size are kept too, so that it can be lowered again.
    const runs = count + tooSmall + NO_OBJECT < HIGHEST_NUMBER / 2 ? withSmall : this.objects.runs;
    const takesObjects = withObjects && work.objects[0] === UNCHECKED;
    if (takesObjects && count + NO_OBJECT >= HIGHEST_NUMBER)
      throw new Refusal("There are too many objects to correct: raise the minimum size.");
    const accept = () => {
      if (!folder.isCounting) folder.prediction?.accept();
      if (!takesObjects) return;
      const numbers = fillRuns(new Uint16Array(work.objects.length), runs).map((number) => number + NO_OBJECT);
      replaceLayers(work, { objects: numbers });
    };
    return work.edit("accepting", accept, { accepts: !folder.isCounting, isImplied });
  }

  newNumber() {
    const number = largest(this.app.work.objects) + 1;
    if (number > HIGHEST_NUMBER) throw new Refusal("This image has no number left for another object.");
    return number;
  }

  // Each change has `runs`. With a `slot`, they become one object of that class, and without one the background.
  correct(label, changes) {
    const { work, folder } = this.app;
    this.accept({ isImplied: true });
    const number = this.newNumber();
    work.edit(label, () => {
      for (const { runs, slot } of changes) {
        forEachRun(runs, (start, end) => {
          work.fill("objects", start, end, slot === undefined ? NO_OBJECT : number);
          if (!folder.isCounting) work.fill("paint", start, end, slot ?? folder.background ?? ERASED);
        });
      }
    });
  }

  delete(path) {
    const found = this.objectsAlong(path);
    if (!found.length) throw new Refusal("Click an object, or draw across several, to delete them.");
    this.correct(`deleting ${counted(found.length, "object")}`, [{ runs: this.objects.runsOf(...found) }]);
  }

  // It takes the place of any object that lies mostly inside, and leaves the others whole.
  add(area) {
    const { work, folder, settings } = this.app;
    const { objects } = this;
    const slot = settings.slot === folder.background ? this.usualSlot() : settings.slot;
    const covered = new Float64Array(objects.areas.length);
    forEachOverlap(objects.runs, area, (start, end, run) => (covered[objects.runs.values[run]] += end - start));
    const isReplaced = (object) => 2 * covered[object] > objects.areas[object];
    const isFree = fillRuns(new Uint8Array(objects.at.length), area);
    forEachRun(objects.runs, (start, end, object) => isReplaced(object) || isFree.fill(0, start, end));
    const [runs] = partsOf(runsOf(isFree, work.width), work.width, { byCorners: true });
    if (!runs) throw new Refusal("That lies within another object. To part that, use Cut.");
    if (areaOf(runs) < folder.settings.min_size) throw new Refusal("That is under the minimum size.");
    this.correct("adding an object", [{ runs: keptRuns(objects.runs, isReplaced) }, { runs, slot }]);
  }

  // For an object that is added while the background is the chosen class.
  usualSlot() {
    const { work, folder } = this.app;
    return this.objects.slots[1] || work.scheme.classes.find((each) => each.slot !== folder.background)?.slot;
  }

  // Of the objects that the path parts, the one that loses the largest piece, with the `runs` of that.
  largestPiece(path) {
    const { work } = this.app;
    const pieces = this.objectsAlong(path).map((object) => {
      const isIn = fillRuns(new Uint32Array(work.objects.length), this.objects.runsOf(object));
      const whole = isIn.slice();
      for (const pixel of pixelsAlong(work, path)) isIn[pixel] = 0;
      const [, piece] = partsOf(runsOf(isIn, work.width), work.width);
      if (!piece) return null;
      // The path's own pixels stay with the rest, and crumbs that hang on the piece alone go with it.
      const rest = whole.slice();
      forEachRun(piece, (start, end) => rest.fill(0, start, end));
      const [kept] = partsOf(runsOf(rest, work.width), work.width, { byCorners: true });
      forEachRun(kept, (start, end) => whole.fill(0, start, end));
      return { runs: runsOf(whole, work.width), slot: this.objects.slots[object], kept };
    });
    return pieces.filter(Boolean).sort((a, b) => areaOf(b.runs) - areaOf(a.runs))[0];
  }

  // A line that stops short is drawn on, since hands are not exact.
  cut(path) {
    const longer = lengthened(this.app.work, this.objects, path);
    const pieces = [path, longer].map((each) => this.largestPiece(each)).filter(Boolean);
    const [piece] = pieces.sort((a, b) => areaOf(b.runs) - areaOf(a.runs));
    if (!piece) throw new Refusal("Draw a line right across an object to cut it.");
    if (Math.min(areaOf(piece.runs), areaOf(piece.kept)) < this.app.folder.settings.min_size)
      throw new Refusal("That would leave a piece under the minimum size.");
    this.correct("a cut", [piece]);
  }

  // An object is connected, so the path bridges any gap.
  join(path) {
    const { work } = this.app;
    const [found, { at, slots }] = [this.objectsAlong(path), this.objects];
    if (found.length < 2) throw new Refusal("Draw from inside one object into another to join them.");
    const isIn = Uint8Array.from(at, (object) => found.includes(object));
    if (findParts(runsOf(isIn, work.width), work.width, { byCorners: true }).count > 1) {
      const pixels = pixelsAlong(work, path);
      const isInObject = (pixel) => at[pixel] > 0;
      for (const pixel of pixels.slice(pixels.findIndex(isInObject), pixels.findLastIndex(isInObject))) isIn[pixel] = 1;
    }
    this.correct("joining objects", [{ runs: runsOf(isIn, work.width), slot: slots[found[0]] }]);
  }

  // Once objects are corrected, a class that is painted extends the first object that it touches, or is a new one.
  followPaint(draft) {
    const { work, folder } = this.app;
    if (work.objects[0] === UNCHECKED || Work.changes(draft, "objects") || draft.accepts || draft.isFinal) return;
    const layers = EDITED_LAYERS.map((layer) => draft.patches[layer].after);
    const painted = layers.map((runs) => keptRuns(runs, (slot) => slot && slot !== ERASED));
    let number = 0;
    for (const runs of painted)
      forEachRun(runs, (start, end) => (number ||= work.objects.subarray(start, end).find((own) => own > NO_OBJECT)));
    number ||= Math.min(largest(work.objects) + 1, HIGHEST_NUMBER);
    const follow = (start, end, slot) =>
      scanRuns(work.objects, start, end, (from, to, own) =>
        work.fill("objects", from, to, slot === folder.background ? NO_OBJECT : own > NO_OBJECT ? own : number),
      );
    for (const runs of painted) forEachRun(runs, follow);
  }
}
