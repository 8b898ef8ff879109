// What each tool does to the work.
"use strict";

function erase(work, from, to) {
  work.fill("strokes", from, to, 0);
  // Where nothing has grown, later strokes may still fill the place.
  scanRuns(work.prediction?.indices ?? work.grown, from, to, (start, end, slot) =>
    work.fill("paint", start, end, slot ? ERASED : 0),
  );
}

// A tool that is dragged has a `mark`, which changes one run, or a `gesture`, which takes the whole path.
const TOOLS = {
  stroke: {
    hint: "Draw inside each class, background too, never over its edge. Strokes grow wherever nothing is painted or opened.",
    label: "a stroke",
    mark(work, start, end, slot) {
      work.fill("strokes", start, end, slot);
      work.fill("paint", start, end, 0);
    },
  },
  region: {
    hint: "Click a region to give it the class, and again to take that back. Shift+click erases it. Drag to move, and scroll or pinch to zoom.",
  },
  brush: {
    hint: "Paint the class exactly where you draw. It covers what the strokes grow.",
    label: "the brush",
    mark: (work, start, end, slot) => work.fill("paint", start, end, slot),
  },
  eraser: {
    hint: "Make pixels unlabelled. To remove a stroke and leave no hole, use Unmark.",
    label: "the eraser",
    mark: erase,
  },
  unmark: {
    hint: "Rub out strokes, paint and erasing, so that the other strokes grow there again.",
    label: "unmarking",
    mark: (work, start, end) => EDITED_LAYERS.forEach((layer) => work.fill(layer, start, end, 0)),
  },
  move: {
    hint: "Drag to move the picture, and scroll or pinch to zoom. Point at a region to see its area and colour.",
  },
};

// Visits the runs that a round brush covers between the middles of two pixels. Its edge is hard.
function forEachRunOfLine({ width, height }, from, to, diameter, visit) {
  const radius = diameter / 2;
  const reach = Math.floor(radius);
  const top = Math.min(from.y, to.y) - reach;
  const lefts = new Float64Array(Math.abs(to.y - from.y) + 2 * reach + 1).fill(Infinity);
  const rights = lefts.map(() => -Infinity);
  const halfWidths = Array.from({ length: reach + 1 }, (_, down) => Math.floor(Math.sqrt(radius ** 2 - down ** 2)));
  const steps = Math.max(Math.abs(to.x - from.x), Math.abs(to.y - from.y), 1);
  for (let step = 0; step <= steps; step++) {
    const x = Math.round(from.x + ((to.x - from.x) * step) / steps);
    const y = Math.round(from.y + ((to.y - from.y) * step) / steps);
    for (let down = -reach; down <= reach; down++) {
      const row = y + down - top;
      lefts[row] = Math.min(lefts[row], x - halfWidths[Math.abs(down)]);
      rights[row] = Math.max(rights[row], x + halfWidths[Math.abs(down)] + 1);
    }
  }
  for (let y = Math.max(top, 0); y < Math.min(top + lefts.length, height); y++) {
    const [left, right] = [Math.max(lefts[y - top], 0), Math.min(rights[y - top], width)];
    if (left < right) visit(y * width + left, y * width + right);
  }
}

// One drag of a tool, which becomes one edit.
class Drag {
  static lastPoint = null; // where the last one ended, from which Shift draws a line

  constructor(work, { tool, slot, size }, point, isLine) {
    Object.assign(this, { work, tool: TOOLS[tool], slot, size, point: (isLine && Drag.lastPoint) || point });
    work.begin(this.tool.label);
    this.draft = work.draft;
    this.extend([point]);
  }

  // Undo, Escape and any other edit end a drag.
  get isLive() {
    return this.work.draft === this.draft;
  }

  extend(points) {
    if (!this.isLive) return;
    for (const point of points) {
      forEachRunOfLine(this.work, this.point, point, this.size, (start, end) =>
        this.tool.mark(this.work, start, end, this.slot),
      );
      this.point = point;
    }
    this.work.announce();
  }

  finish() {
    if (!this.isLive) return;
    const { starts, ends, values } = this.draft.patches.paint.before;
    const covered = sum(starts.map((start, run) => (values[run] === this.slot ? 0 : ends[run] - start)));
    Drag.lastPoint = this.point;
    this.work.commit();
    if (this.tool === TOOLS.stroke && covered && !this.work.folderScheme) {
      say("A stroke does not grow over paint or an opened mask. Unmark the wrong part first, or click it with Region.");
    }
  }
}

function coversRuns(outer, inner) {
  let missing = 0;
  forEachRun(inner, (start, end) => (missing += end - start));
  forEachOverlap(outer, inner, (start, end) => (missing -= end - start));
  return missing === 0;
}

// Within `area`, puts back what was there before the click that filled it, so that finer work comes back.
function takeClickBack(work, area, slot) {
  for (const edit of work.edits.slice(0, work.position).reverse()) {
    if (edit.startsAfresh) break;
    if (edit.click?.slot !== slot || !coversRuns(edit.click.area, area)) continue;
    const { before } = edit.patches.paint;
    const restore = () =>
      forEachOverlap(before, area, (start, end, run) => work.fill("paint", start, end, before.values[run]));
    if (work.edit("taking a region back", restore)) return true;
  }
  return false;
}

// Returns whether anything changed.
function clickRegion(work, area, slot) {
  const fill = () => forEachRun(area, (start, end) => work.fill("paint", start, end, slot));
  return work.edit("a region", fill, { click: { slot, area } }) || takeClickBack(work, area, slot);
}

function eraseRegion(work, area) {
  return work.edit("erasing a region", () => forEachRun(area, (start, end) => erase(work, start, end)));
}

// No click before such an edit can be taken back: what it covered is gone.
const AFRESH = { startsAfresh: true };

function clearAll(work) {
  const clear = () => ALL_LAYERS.forEach((layer) => work.fill(layer, 0, work.paint.length, 0));
  return work.edit("clearing", clear, AFRESH);
}

function removeClass(work, slot) {
  const remove = () => {
    for (const layer of EDITED_LAYERS) {
      scanRuns(
        work[layer],
        0,
        work[layer].length,
        (start, end, found) => found === slot && work.fill(layer, start, end, 0),
      );
    }
    work.scheme = withClasses(
      work.scheme,
      work.scheme.classes.filter((each) => each.slot !== slot),
    );
  };
  work.edit("removing a class", remove, AFRESH);
}
