// All the panels together: their layout, the cursor that they share, and one redrawing for each frame.
"use strict";

const PANEL_TEXT_HEIGHT = 85; // a caption and a command

class Stage {
  cursor = null; // {x, y} of a pixel, and whether the keys put it there
  enlarged = null;
  frame = null;

  constructor(panels, { work, settings, folder }) {
    Object.assign(this, { panels, work, settings, folder });
    this.viewport = new Viewport(work, () => this.redraw());
    byId("panels").append(...panels.map((panel) => panel.element));
    byId("panels").style.setProperty("--aspect", work.width / work.height);
    const observer = new ResizeObserver(() => this.redraw());
    for (const panel of panels) {
      observer.observe(panel.picture);
      panel.part(".enlarge").onclick = () => this.toggleEnlarged(panel);
    }
    work.addEventListener("look", () => this.redraw());
  }

  get shown() {
    return this.enlarged ? [this.enlarged] : this.panels;
  }

  // Each panel is compared with the next, and the last with the first. So three show all three pairs.
  otherThan(panel) {
    return this.panels[(this.panels.indexOf(panel) + 1) % this.panels.length];
  }

  isBeforeOther(panel) {
    return panel !== this.panels.at(-1);
  }

  toggleEnlarged(panel) {
    this.enlarged = this.enlarged ? null : panel;
    document.body.classList.toggle("enlarged", Boolean(this.enlarged));
    for (const each of this.panels) {
      each.element.hidden = !this.shown.includes(each);
      each.part(".enlarge").textContent = this.enlarged ? "Put back" : "Enlarge";
    }
    this.redraw();
  }

  // Takes the number of columns that shows the image largest.
  layOut() {
    const { clientWidth, clientHeight } = byId("panels");
    const scales = this.shown.map((_, i) => {
      const rows = Math.ceil(this.shown.length / (i + 1));
      return Math.min(
        clientWidth / (i + 1) / this.work.width,
        (clientHeight / rows - PANEL_TEXT_HEIGHT) / this.work.height,
      );
    });
    byId("panels").style.setProperty("--columns", scales.indexOf(largest(scales)) + 1);
    for (const panel of this.panels)
      panel.showLegend(this.showsSegments && this.settings.view, this.otherThan(panel), this.isBeforeOther(panel));
    const least = (side) => Math.max(1, smallest(this.shown.map((panel) => panel.picture[side])));
    this.viewport.resize(least("clientWidth"), least("clientHeight"));
  }

  contains({ x, y }) {
    return x >= 0 && y >= 0 && x < this.work.width && y < this.work.height;
  }

  // The pixel at a place in a panel. It may lie outside the image.
  pixelAt(place) {
    const { x, y } = this.viewport.toImage(place);
    return { x: Math.floor(x), y: Math.floor(y) };
  }

  placeOf({ x, y }) {
    return this.viewport.toPanel({ x: x + 0.5, y: y + 0.5 });
  }

  segmentAt(panel, point) {
    return point && this.contains(point) ? panel.cut.segmentAt(point.y * this.work.width + point.x) : 0;
  }

  moveCursor(cursor) {
    this.cursor = cursor;
    this.redraw();
  }

  describePixel(pixel) {
    return this.work.classIn(this.work.slotAt(pixel))?.name ?? "unlabelled";
  }

  describeCursor() {
    const { cursor, work } = this;
    if (!cursor || !this.contains(cursor)) return "";
    return `${this.describePixel(cursor.y * work.width + cursor.x)} · row ${cursor.y}, column ${cursor.x}`;
  }

  get showsSegments() {
    return true;
  }

  paintWork(words, grid, tint, isFaint) {
    paintMask(words, grid, this.work, tint, isFaint);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      try {
        this.draw();
      } finally {
        this.frame = null;
      }
    });
  }

  gridFor = rememberLast((view) => gridOf(view, this.work));

  drawMask = rememberLast((view, grid, tint, isFaint) => {
    const canvases = this.shown.map((panel) => panel.part(".mask"));
    showOverlay(canvases, view, grid, (words) => this.paintWork(words, grid, tint / 100, isFaint));
  });

  draw() {
    this.layOut();
    const { settings, cursor, work } = this;
    const { view } = this.viewport;
    const grid = this.gridFor(view, devicePixelRatio);
    const isDragged = Boolean(TOOLS[settings.tool].mark);
    const colour = work.classIn(settings.slot).colour;
    const viewName = this.showsSegments ? settings.view : "photo";
    this.drawMask(view, grid, settings.tint, VIEWS[viewName].hasFaintMask, work.revision, this.enlarged);
    for (const panel of this.shown) {
      const segment = this.showsSegments ? this.segmentAt(panel, cursor) : null;
      panel.drawPhoto(view, devicePixelRatio, panel.photo);
      panel.drawLines(view, grid, viewName, panel.cut, this.otherThan(panel).cut, this.isBeforeOther(panel));
      panel.drawHighlight(view, grid, panel.cut, isDragged ? 0 : segment, colour, !this.viewport.isFitted);
      panel.drawCursor(cursor && this.placeOf(cursor), isDragged ? settings.size * view.scale : 0);
      panel.describe(segment, this.describeCursor());
    }
    byId("zoom-text").textContent = `${Math.round(100 * view.scale)}%`;
  }
}
