// A served folder's picture, with the prediction, the objects and their count.
"use strict";

class FolderStage extends Stage {
  sketch = null;

  get showsSegments() {
    return this.settings.tool === "region";
  }

  paintWork(words, grid, tint, isFaint) {
    const { isCounting, prediction, background, objects } = this.folder;
    if (isCounting) return objects.paint(words, grid, tint);
    super.paintWork(words, grid, tint, isFaint);
    prediction?.paint(words, grid, tint, background);
    if (byId("show-prediction").checked && !byId("show-doubt").checked) objects.paint(words, grid, 0);
  }

  describePixel(pixel) {
    const { isCounting, prediction, objects, measuring } = this.folder;
    const object = objects.at[pixel];
    const ofObject = object && `Object ${object}: ${measuring.inUnits(objects.areas[object])}`;
    if (isCounting) return ofObject || "No object";
    const ofClass = (!this.work.slotAt(pixel) && prediction?.describe(pixel)) || super.describePixel(pixel);
    return ofObject ? `${ofObject} · ${ofClass}` : ofClass;
  }

  draw() {
    super.draw();
    const [[panel], { objects }] = [this.panels, this.folder];
    const checked = this.work.objects[0] === UNCHECKED ? "" : ", checked";
    const title = objects.isKnown ? counted(objects.count, "object") + checked : "";
    if (panel.part(".title").textContent !== title) panel.part(".title").textContent = title;
    const places = this.sketch?.isLive ? this.sketch.outline.map((point) => this.placeOf(point)) : [];
    panel.part("polyline").setAttribute("points", places.map(({ x, y }) => `${x},${y}`).join(" "));
  }
}
