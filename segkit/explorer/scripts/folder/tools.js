// The tools of a served folder.
"use strict";

const SAME_WITHOUT_GROWING = { brush: "stroke", unmark: "eraser" };

// A `gesture` is given the folder, and the sketch once it is drawn.
const FOLDER_TOOLS = {
  stroke: {
    hint: "Draw inside each class, background too, never over its edge. Add strokes where the prediction is wrong.",
  },
  eraser: { hint: "Make pixels unlabelled. Accept leaves out the parts of a prediction that you erase." },
  region: {
    hint: "Click a segment to add it. Shift+click erases it.",
  },
  move: { hint: "Drag to move the picture, and scroll or pinch to zoom. Point at an object to see its area." },
  select: {
    key: "k",
    hint: "Click an object, or drag a box round it. Shift+click adds or takes away a part. X gives another outline.",
    gesture: (folder, sketch) => folder.selection.select(sketch, folder.isCounting),
  },
  delete: {
    key: "d",
    hint: "Click an object to delete it, or draw across several.",
    gesture: (folder, { path }) => folder.corrector.delete(path),
  },
  add: {
    key: "o",
    hint: "Draw round an object that was missed. Draw round a wrong outline to replace it.",
    gesture(folder, sketch) {
      if (!sketch.isClick) return folder.corrector.add(runsWithin(folder.app.work, sketch.path));
      if (folder.app.data.folder.hasClicks) return folder.selection.select(sketch, true);
      throw new Refusal("Hold the button, and draw round the object.");
    },
  },
  cut: {
    key: "c",
    hint: "Draw a line across an object to cut it in two.",
    gesture: (folder, { path }) => folder.corrector.cut(path),
  },
  join: {
    key: "j",
    hint: "Draw from one object into another to join them.",
    gesture: (folder, { path }) => folder.corrector.join(path),
  },
};

// One drag of a tool that has a gesture. It holds an empty draft, so that whatever ends a stroke ends it too.
class Sketch {
  constructor(app, point, hasShift) {
    const { tool } = app.settings;
    const isLine = hasShift && Drag.lastPoint && ["cut", "join"].includes(tool);
    Object.assign(this, { app, tool, hasShift, path: isLine ? [Drag.lastPoint, point] : [point] });
    app.work.begin("a gesture");
    this.draft = app.work.draft;
    app.stage.sketch = this;
  }

  get isLive() {
    return this.app.work.draft === this.draft;
  }

  get isClick() {
    const [{ x, y }, { scale }] = [this.path[0], this.app.stage.viewport.view];
    return this.path.every((point) => Math.hypot(point.x - x, point.y - y) <= Math.max(CLICK_SLACK.mouse / scale, 1));
  }

  // What the user sees while drawing.
  get outline() {
    const [first, last] = [this.path[0], this.path.at(-1)];
    return this.tool === "select"
      ? [first, { x: last.x, y: first.y }, last, { x: first.x, y: last.y }, first]
      : this.path;
  }

  extend(points) {
    this.path.push(...points);
  }

  finish() {
    if (!this.isLive) return;
    this.app.work.cancel();
    Drag.lastPoint = this.path.at(-1);
    if (this.tool === "select") this.path = [this.path[0], this.path.at(-1)];
    attempt(() => TOOLS[this.tool].gesture(this.app.folder, this));
  }
}

class FolderActions extends Actions {
  save() {
    say("Your work is saved as you go, beside the image.");
  }

  startDrag(point, hasShift) {
    const hasGesture = TOOLS[this.app.settings.tool].gesture;
    return hasGesture ? new Sketch(this.app, point, hasShift) : super.startDrag(point, hasShift);
  }

  clickRegion(panel, point, isErasing) {
    const { folder, stage } = this.app;
    if (!folder.isCounting) return super.clickRegion(panel, point, isErasing);
    const segment = stage.segmentAt(panel, point);
    if (isErasing) attempt(() => folder.corrector.delete([point]));
    else if (segment) attempt(() => folder.corrector.add(panel.cut.runsOf(segment)));
  }

  async open(name, bytes) {
    const { data, work, folder } = this.app;
    if (folder.isCounting) throw new Refusal("A mask holds classes: choose to find those first.");
    const { marks, note } = await readMarks(this.app, work, name, bytes);
    const layers = { ...layersOfMarks(marks), objects: new Uint16Array(marks.length) };
    work.edit(`opening ${name}`, () => replaceLayers(work, layers), AFRESH);
    const isError = isOfAnotherImage(note, data);
    say(`Opened ${name}${isError ? ", but it was made for another image" : ""}. Undo takes it back.`, { isError });
  }
}
