// One distance's picture, with its caption, legend and command. Each layer is drawn again only if what it shows changed.
"use strict";

const LEAST_CURSOR = 11; // its width on the page

class Panel {
  constructor(name, command, tree, photo) {
    Object.assign(this, { name, command, tree, photo, element: fromTemplate("panel") });
    this.picture = this.part(".picture");
    this.picture.setAttribute("aria-label", `The image under ${name}. Arrows move the cursor, and Enter clicks.`);
    this.commandLine = new CommandLine("This cut's command");
    this.element.append(this.commandLine.element);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  cutAt(count) {
    this.cut = new Cut(this.tree, count);
    this.part(".title").textContent = `${this.name}: ${counted(this.cut.count, "segment")}`;
    const words = this.command && [...this.command, "--segments", String(Math.max(this.cut.count, 1))];
    this.commandLine.show(words, "There is none: this page was made from Python objects.");
    const level = this.tree.levels[this.cut.steps] ?? 1;
    this.part(".cut-level").textContent = `level ${level.toFixed(2)}`;
    this.part(".cut-mark").style.width = `${100 * clamp(level, 0, 1)}%`;
  }

  showLegend = rememberLast((viewName, other, isFirst) => {
    for (const legend of this.element.querySelectorAll(".legend")) legend.hidden = legend.dataset.view !== viewName;
    this.part(".first-name").textContent = (isFirst ? this : other).name;
    this.part(".other-name").textContent = (isFirst ? other : this).name;
  });

  regionsIn = rememberLast((grid) => sample(this.tree.regionAt, grid));

  drawPhoto = rememberLast((view, density, photo) => {
    fitCanvas(this.part(".photo"), view, density);
    photo.draw(this.part(".photo"), view, density);
  });

  drawLines = rememberLast((view, grid, viewName, cut, otherCut, isFirst) => {
    const paint = (words) => VIEWS[viewName].paint(words, this.regionsIn(grid), grid, cut, otherCut, isFirst);
    showOverlay([this.part(".lines")], view, grid, paint);
  });

  drawHighlight = rememberLast((view, grid, cut, segment, colour, isZoomed) => {
    const paint = (words) => paintHighlight(words, this.regionsIn(grid), grid, cut, segment, colour, isZoomed);
    showOverlay([this.part(".highlight")], view, grid, segment ? paint : null);
  });

  // `place` is in the panel, or null for no cursor.
  drawCursor(place, diameter) {
    const cursor = this.part(".cursor");
    cursor.hidden = !place;
    const size = `${Math.max(diameter, LEAST_CURSOR)}px`;
    if (place) Object.assign(cursor.style, { left: `${place.x}px`, top: `${place.y}px`, width: size, height: size });
  }

  // `segment` is null where segments are not shown.
  describe(segment, about) {
    const colour = this.cut.colourOf(segment).join(", ");
    const facts = segment
      ? `Segment ${segment}: ${counted(this.cut.areas[segment], "pixel")}, RGB ${colour}`
      : "Masked out";
    this.part(".swatch").style.background = about && segment ? `rgb(${colour})` : "";
    const [readout, text] = [this.part(".readout"), about && segment !== null ? `${facts} · ${about}` : about];
    readout.setAttribute("aria-live", this.picture === document.activeElement ? "polite" : "off");
    if (readout.textContent !== text) readout.textContent = text;
  }
}
