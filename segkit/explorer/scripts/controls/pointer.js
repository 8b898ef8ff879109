// The mouse, a pen and fingers on one panel.
"use strict";

const CLICK_SLACK = { mouse: 5, other: 10 }; // a press that moves further, in the page's pixels, is a drag
const WHEEL_PIXELS = [1, 33, 400]; // in each unit that a wheel may report: pixels, lines and pages
const [WHEEL_RATE, PINCH_RATE] = [0.0025, 0.01]; // browsers report a trackpad's pinch as small steps with Ctrl

class PanelPointer {
  places = new Map(); // of the pointers that are down, by id
  isPenDown = false;
  drag = null; // while a tool draws
  grip = null; // while the picture is held: the point of the image, and the scale and spread of fingers at the start
  press = null; // while it may yet be a click on a region

  constructor(app, panel) {
    Object.assign(this, { app, panel });
    const { picture } = panel;
    picture.onpointerdown = (event) => this.down(event);
    picture.onpointermove = (event) => this.move(event);
    picture.onpointerup = (event) => this.up(event);
    picture.onpointercancel = (event) => {
      if (this.places.has(event.pointerId)) this.abandon();
      this.up(event);
    };
    // A finger leaves as it lifts, and what it tapped should stay described.
    picture.onpointerleave = ({ pointerType }) =>
      pointerType === "touch" || app.stage.cursor?.byKeys || app.stage.moveCursor(null);
    picture.oncontextmenu = (event) => event.preventDefault();
    picture.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  placeOf({ clientX, clientY }) {
    const { left, top } = this.panel.picture.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  // The middle of the pointers that are down, and how far apart the first two are.
  hand() {
    const [first, second = first] = this.places.values();
    const spread = Math.max(Math.hypot(first.x - second.x, first.y - second.y), 1);
    return { middle: { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2 }, spread };
  }

  takeHold() {
    const { viewport } = this.app.stage;
    const { middle, spread } = this.hand();
    this.grip = { point: viewport.toImage(middle), scale: viewport.view.scale, spread };
  }

  abandon() {
    if (this.drag?.isLive) this.app.work.cancel();
    this.drag = this.press = null;
  }

  down(event) {
    const { actions, settings, stage, keyboard } = this.app;
    const place = this.placeOf(event);
    if (event.pointerType === "touch" && this.isPenDown) return; // the hand that holds it
    this.isPenDown = event.pointerType === "pen";
    // Not for a finger: Firefox would then drop another that came down with it.
    if (event.pointerType === "mouse") event.preventDefault();
    this.panel.picture.setPointerCapture(event.pointerId);
    this.panel.picture.focus({ preventScroll: true, focusVisible: false }); // this also ends the typing of a name
    this.places.set(event.pointerId, place);
    stage.moveCursor(stage.pixelAt(place));
    if (this.places.size > 1) this.abandon(); // the first finger of a pinch was no stroke
    const usesTool = this.places.size === 1 && event.button === 0 && !keyboard.spaceHeldForPanning();
    if (usesTool && (this.drag = actions.startDrag(stage.cursor, event.shiftKey))) return;
    if (usesTool && settings.tool === "region") this.press = { place, point: stage.cursor };
    this.takeHold();
  }

  move(event) {
    const { stage } = this.app;
    const place = this.placeOf(event);
    if (this.places.has(event.pointerId)) this.places.set(event.pointerId, place);
    else if (this.places.size) return;
    if (this.drag) {
      const events = event.getCoalescedEvents?.() ?? [];
      this.drag.extend([...events, event].map((each) => stage.pixelAt(this.placeOf(each))));
    }
    const slack = CLICK_SLACK[event.pointerType] ?? CLICK_SLACK.other;
    if (this.press && Math.hypot(place.x - this.press.place.x, place.y - this.press.place.y) > slack) this.press = null;
    if (this.grip && !this.press) {
      const { middle, spread } = this.hand();
      stage.viewport.show(this.grip.point, (this.grip.scale * spread) / this.grip.spread, middle);
    }
    stage.moveCursor(this.places.size > 1 ? null : stage.pixelAt(place));
  }

  up(event) {
    if (!this.places.delete(event.pointerId)) return;
    this.drag?.finish();
    if (this.press) this.app.actions.clickRegion(this.panel, this.press.point, event.shiftKey);
    this.drag = this.press = this.grip = null;
    this.isPenDown = false;
    if (this.places.size) this.takeHold();
  }

  wheel(event) {
    const { stage } = this.app;
    event.preventDefault();
    const place = this.placeOf(event);
    const pixels = WHEEL_PIXELS[event.deltaMode] * event.deltaY;
    stage.viewport.zoom(Math.exp(-clamp(pixels * (event.ctrlKey ? PINCH_RATE : WHEEL_RATE), -0.7, 0.7)), place);
    if (this.grip) this.takeHold();
    stage.moveCursor(stage.pixelAt(place));
  }
}
