// The buttons that act on the work, and what the page says of it.
"use strict";

const SUMMARY_DELAY = 120; // milliseconds: counting pixels waits for a pause

class Actions {
  summaryTimer = null;
  savedNames = new Set();

  constructor(app) {
    this.app = app;
    byId("undo").onclick = () => this.undo();
    byId("redo").onclick = () => this.redo();
    byId("clear").onclick = () => clearAll(app.work) && say("Cleared. Undo brings it all back.");
    for (const button of document.querySelectorAll("[data-save]"))
      button.onclick = () => this.save(button.dataset.save);
    for (const kind of ["mask", "strokes"]) {
      const input = byId(`${kind}-file`);
      byId(`open-${kind}`).onclick = () => input.click();
      input.onchange = async () => {
        if (input.files[0]) await this.openChosen(input.files[0], kind === "strokes");
        input.value = ""; // so that the same file can be chosen again
      };
    }
    // Without these, a dropped file would take the page's place.
    addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    addEventListener("drop", (event) => {
      const [file] = event.dataTransfer.files;
      if (!file) return;
      event.preventDefault();
      this.openChosen(file, /stroke|scribble/i.test(file.name));
    });
    app.work.addEventListener("history", () => say(""));
    app.work.addEventListener("look", () => this.workChanged());
    this.workChanged();
    this.summarise();
  }

  workChanged() {
    const { edits, position } = this.app.work;
    byId("undo").disabled = !this.app.work.canUndo;
    byId("redo").disabled = position === edits.length;
    // These need not wait for the count.
    if (position && EDITED_LAYERS.some((layer) => Work.changes(edits[position - 1], layer))) {
      byId("save").disabled = byId("clear").disabled = false;
    }
    clearTimeout(this.summaryTimer);
    this.summaryTimer = setTimeout(() => (this.app.work.draft ? this.workChanged() : this.summarise()), SUMMARY_DELAY);
  }

  summarise() {
    const { work, classList, nextCommands } = this.app;
    clearTimeout(this.summaryTimer);
    this.summaryTimer = null;
    const [mask, strokes] = [areasIn(work.mask()), areasIn(work.strokes)];
    const usedIn = (areas) => work.scheme.classes.map((each) => each.slot).filter((slot) => areas[slot]);
    const used = { mask: usedIn(mask), strokes: usedIn(strokes) };
    classList.showShares(mask);
    nextCommands.update(used);
    for (const button of document.querySelectorAll("[data-save]")) {
      button.disabled = !(button.dataset.save === "strokes" ? used.strokes : used.mask).length;
    }
    byId("clear").disabled = !used.mask.length && !work.paint.includes(ERASED);
    if (
      used.strokes.length === 1 &&
      this.app.settings.tool === "stroke" &&
      !this.app.folder &&
      !byId("message").textContent
    ) {
      say("Now choose another class, and draw in that too: strokes grow once two classes have some.");
    }
  }

  // Undefined for a tool that is not dragged.
  startDrag(point, hasShift) {
    const { work, settings } = this.app;
    if (TOOLS[settings.tool].mark) return new Drag(work, settings, point, hasShift);
  }

  undo() {
    const { work } = this.app;
    if (work.draft) return work.cancel();
    const edit = work.undo();
    say(edit ? `Undid ${edit.label}.` : "There is nothing to undo.");
  }

  redo() {
    const edit = this.app.work.redo();
    say(edit ? `Redid ${edit.label}.` : "There is nothing to redo.");
  }

  // A click or a key at a pixel, with the Region tool.
  clickRegion(panel, point, isErasing) {
    const { work, settings, stage } = this.app;
    const segment = stage.segmentAt(panel, point);
    if (!segment) return;
    const area = panel.cut.runsOf(segment);
    if (isErasing) eraseRegion(work, area);
    else if (!clickRegion(work, area, settings.slot)) {
      say(`Finer work has already made all this region “${work.classIn(settings.slot).name}”. Shift+click erases it.`);
    }
  }

  save(kind) {
    const { data, nextCommands } = this.app;
    say("Saving…");
    return attempt(async () => {
      const name = await save(this.app, kind);
      this.summarise();
      nextCommands.saved(kind, name);
      const folder = nextCommands.folder === "." ? "the folder where you ran segkit" : nextCommands.folder;
      const older = this.savedNames.has(name) ? "Delete the older copy, which your browser may have kept." : "";
      const units = data.map ? "It is on the map, for GIS tools." : "It is in pixels, as QuPath takes it.";
      const next = data.commands ? `Put it in ${folder}, then see “3. Next”.` : "";
      const step = kind === "geojson" ? units : next;
      say(`Saved ${name} among your downloads. ${step} ${older}`.trim());
      this.savedNames.add(name);
    });
  }

  async openChosen(file, isStrokes) {
    say(`Opening ${file.name}…`);
    await attempt(async () => this.open(file.name, new Uint8Array(await file.arrayBuffer()), isStrokes));
  }

  async open(name, bytes, isStrokes, facts) {
    const { toolbar, settings, work } = this.app;
    const replaced = hasAny(work.mask()) ? " in the place of your work, which Undo brings back" : "";
    const { hasStrokes, isOfAnotherImage, hasUnexplainedZero } = await openFile(
      this.app,
      name,
      bytes,
      isStrokes,
      facts,
    );
    if (!hasStrokes && settings.tool === "stroke") toolbar.setTool("region");
    if (isOfAnotherImage)
      return say(`Opened ${name}, but it was predicted or painted on another image. Undo takes it back.`, {
        isError: true,
      });
    const advice = hasStrokes
      ? "Its strokes go on growing."
      : "Correct it with Region or Brush: strokes grow only where it is unlabelled.";
    const zero = hasUnexplainedZero ? " If its 0 is a class, tick the box under “3. Next”." : "";
    say(`Opened ${name}${replaced}. ${advice}${zero}`);
  }
}
