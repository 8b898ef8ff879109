// The keys. Most work anywhere but in a text field; those of the cursor need a picture to have the focus.
"use strict";

const TOOL_KEYS = { s: "stroke", r: "region", b: "brush", e: "eraser", u: "unmark", m: "move" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LEAPS_ACROSS = 15; // with Shift, this many presses cross the visible part of the image
const [REPEATS_TO_FULL_SPEED, FULL_SPEED] = [20, 10]; // a held arrow reaches this many of the page's pixels a step

class Keyboard {
  repeats = 0;
  space = null; // while it is held: whether it has been used for panning

  constructor(app) {
    this.app = app;
    addEventListener("keydown", (event) => this.down(event));
    addEventListener("keyup", (event) => this.up(event));
    // The browser's own undo would go on from the field in use to any other, such as the number of segments.
    addEventListener(
      "beforeinput",
      (event) => event.inputType.startsWith("history") && event.target.type !== "text" && event.preventDefault(),
    );
    addEventListener("blur", () => {
      this.space = null;
      document.body.classList.remove("bare");
    });
    for (const panel of app.stage.panels) {
      // Only a Tab brings the cursor with it. After a click, it is there already.
      panel.picture.onkeyup = (event) => event.key === "Tab" && this.putCursor(this.cursor);
      panel.picture.onblur = () => app.stage.cursor?.byKeys && app.stage.moveCursor(null);
    }
  }

  get focusedPanel() {
    return this.app.stage.panels.find((panel) => panel.picture === document.activeElement);
  }

  get cursor() {
    const { stage } = this.app;
    return stage.cursor ?? this.lastCursor ?? stage.viewport.centre;
  }

  spaceHeldForPanning() {
    if (this.space) this.space.hasPanned = true;
    return Boolean(this.space);
  }

  down(event) {
    if (document.querySelector("dialog[open]") || event.isComposing) return;
    // The control still gets its Space. A drag takes the focus from it, so that it is not pressed as well.
    if (event.key === " " && event.target.matches("button, [type=checkbox], [type=radio]")) {
      this.space ??= { hasPanned: false };
      return;
    }
    const action = this.actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  }

  up(event) {
    if (event.key.toLowerCase() === "h") document.body.classList.remove("bare");
    if (event.key !== " " || !this.space) return;
    const { hasPanned } = this.space;
    this.space = null;
    if (!hasPanned && this.focusedPanel && this.app.stage.cursor?.byKeys) this.click(event.shiftKey);
  }

  actionOf(event) {
    const { target } = event;
    const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    // Brackets need Alt or AltGr on many keyboards.
    const isShortcut = (event.ctrlKey || event.metaKey) && !event.altKey;
    if (isShortcut)
      return this.shortcut(event, /^[a-z]$/.test(key) ? key : event.code.replace("Key", "").toLowerCase());
    if (event.altKey && !"[]".includes(key)) return null;
    if (target.matches("[type=text], [type=number]")) return key === "Enter" && (() => target.blur());
    return (this.focusedPanel && this.cursorAction(event, key)) || this.pageAction(target, key);
  }

  // Left to itself, the browser would undo the last typing in whichever field that was.
  shortcut({ target, shiftKey }, letter) {
    const { actions } = this.app;
    if (letter === "s") {
      return () => {
        if (target.matches("[type=text]")) target.blur(); // so that a name that is being typed counts
        actions.save("classes");
      };
    }
    if (target.matches("[type=text]") && target.value !== target.defaultValue) return null;
    return { z: () => (shiftKey ? actions.redo() : actions.undo()), y: () => actions.redo() }[letter];
  }

  pageAction(target, key) {
    const { work, settings, stage, toolbar, classList } = this.app;
    const ofFolder = this.app.folder?.actionOf(key);
    if (ofFolder) return ofFolder;
    if (TOOL_KEYS[key]) return () => toolbar.setTool(TOOL_KEYS[key]);
    if (/^[1-9]$/.test(key) && work.scheme.classes[key - 1])
      return () => classList.choose(work.scheme.classes[key - 1].slot);
    const isOverPicture = stage.cursor && !stage.cursor.byKeys;
    if (key === " " && (this.focusedPanel || isOverPicture || target === document.body))
      return () => (this.space ??= { hasPanned: false });
    const hovered = stage.panels.find((panel) => panel.picture.matches(":hover"));
    return {
      "+": () => toolbar.zoom(ZOOM_STEP),
      "=": () => toolbar.zoom(ZOOM_STEP),
      "-": () => toolbar.zoom(1 / ZOOM_STEP),
      0: () => stage.viewport.fit(),
      a: () => toolbar.zoomToActual(),
      "[": () => toolbar.stepSize(-1),
      "]": () => toolbar.stepSize(1),
      ",": () => toolbar.setCount(settings.count - 1),
      ".": () => toolbar.setCount(settings.count + 1),
      v: () => toolbar.nextView(),
      h: () => document.body.classList.add("bare"),
      f: () => stage.toggleEnlarged((isOverPicture && hovered) || this.focusedPanel || stage.panels[0]),
      "?": () => byId("help").showModal(),
      Escape: () => (work.draft ? work.cancel() : stage.enlarged && stage.toggleEnlarged()),
    }[key];
  }

  cursorAction(event, key) {
    if (ARROWS[key]) return () => this.step(ARROWS[key], event);
    return {
      Enter: () => event.repeat || this.click(event.shiftKey),
      n: () => this.visitSegment(event.shiftKey ? -1 : 1),
    }[key];
  }

  putCursor({ x, y }) {
    const { work, stage } = this.app;
    this.lastCursor = {
      x: clamp(Math.floor(x), 0, work.width - 1),
      y: clamp(Math.floor(y), 0, work.height - 1),
      byKeys: true,
    };
    stage.viewport.reveal({ x: this.lastCursor.x + 0.5, y: this.lastCursor.y + 0.5 });
    stage.moveCursor(this.lastCursor);
  }

  step([right, down], { shiftKey, repeat }) {
    const { work, stage } = this.app;
    const { scale, width, height } = stage.viewport.view;
    this.repeats = repeat ? this.repeats + 1 : 0;
    const visible = Math.max(Math.min(width / scale, work.width), Math.min(height / scale, work.height));
    const held = (Math.min(this.repeats / REPEATS_TO_FULL_SPEED, 1) * FULL_SPEED) / scale;
    const stride = Math.max(1, Math.round(shiftKey ? visible / LEAPS_ACROSS : held));
    this.putCursor({ x: this.cursor.x + right * stride, y: this.cursor.y + down * stride });
  }

  visitSegment(step) {
    const { work, stage } = this.app;
    const { cut } = this.focusedPanel;
    if (!cut.count) return;
    this.putCursor(this.cursor);
    const current = stage.segmentAt(this.focusedPanel, stage.cursor);
    const pixel = cut.pixelIn(((Math.max(current, step < 0 ? 1 : 0) - 1 + step + cut.count) % cut.count) + 1);
    this.putCursor({ x: pixel % work.width, y: pixel / work.width });
    say(`Segment ${stage.segmentAt(this.focusedPanel, stage.cursor)} of ${whole(cut.count)}.`);
  }

  click(hasShift) {
    const { settings, stage, actions } = this.app;
    this.putCursor(this.cursor);
    if (settings.tool === "region") actions.clickRegion(this.focusedPanel, stage.cursor, hasShift);
    else actions.startDrag(stage.cursor, hasShift)?.finish();
  }
}
