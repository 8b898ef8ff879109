// The user's work, and the history of its edits.
//
// Three layers hold a slot for each pixel, or 0. A pixel's class is that of the topmost:
//   paint    region clicks, the brush, the eraser and opened masks
//   strokes  what the user drew for growing
//   grown    what the strokes grew into. It follows from them, and is in no edit.
//
// In a served folder, a fourth layer holds the `objects`. folder/objects.js explains it.
"use strict";

const ERASED = 255; // in the paint: unlabelled, whatever lies below
const EDITED_LAYERS = ["strokes", "paint"];
const ALL_LAYERS = [...EDITED_LAYERS, "objects"];

class Work extends EventTarget {
  edits = [];
  position = 0; // how many of the edits are applied; the rest were undone
  draft = null; // the edit that is being made
  hasNewStrokes = false; // since the last announcement
  prediction = null; // a model's, in a served folder. It lies below all three layers, and is never saved.
  folderScheme = null; // a served folder's classes, which no undo changes
  beforeCommit = () => {}; // it may add to the draft
  revision = 0; // counts every change, so that pictures know when to redraw

  constructor(width, height, scheme) {
    super();
    Object.assign(this, { width, height, scheme });
    for (const layer of [...EDITED_LAYERS, "grown"]) this[layer] = new Uint8Array(width * height);
    this.objects = new Uint16Array(width * height);
  }

  get scheme() {
    return this.folderScheme ?? this.ownScheme;
  }

  set scheme(scheme) {
    this.ownScheme = scheme;
  }

  // An edit that `isFinal` brought in what a served folder had saved.
  get canUndo() {
    return this.position > 0 && !this.edits[this.position - 1].isFinal;
  }

  // Events: "look" for anything visible, "strokes", "scheme" for any change of classes, "schemeEdited" for the user's
  // own, and "history".
  announce(...events) {
    this.revision++;
    if (this.hasNewStrokes) events.push("strokes");
    this.hasNewStrokes = false;
    for (const name of [...events, "look"]) this.dispatchEvent(new Event(name));
  }

  classIn(slot) {
    return this.scheme.classes.find((each) => each.slot === slot);
  }

  slotAt(pixel) {
    const painted = this.paint[pixel];
    return painted === ERASED ? 0 : painted || this.strokes[pixel] || this.grown[pixel];
  }

  // Every pixel's slot.
  mask() {
    const slots = this.grown.slice();
    for (const layer of [this.strokes, this.paint]) {
      scanRuns(
        layer,
        0,
        slots.length,
        (start, end, slot) => slot && slots.fill(slot === ERASED ? 0 : slot, start, end),
      );
    }
    return slots;
  }

  setGrown(grown) {
    this.grown = grown;
    this.announce();
  }

  // An edit keeps the runs that it changed in each layer, as they were before and after. `facts` describe it.
  begin(label, facts = {}) {
    this.cancel();
    const patches = Object.fromEntries(ALL_LAYERS.map((layer) => [layer, { before: new Runs(), after: new Runs() }]));
    this.draft = { label, ...facts, patches, schemeBefore: this.scheme };
  }

  fill(layer, from, to, slot) {
    const { before, after } = this.draft.patches[layer];
    scanRuns(this[layer], from, to, (start, end, former) => {
      if (former === slot) return;
      before.add(start, end, former);
      after.add(start, end, slot);
      this.hasNewStrokes ||= layer === "strokes";
    });
    this[layer].fill(slot, from, to);
  }

  static changes(edit, layer) {
    return edit.patches[layer]?.after.starts.length > 0;
  }

  // Returns whether the draft changed anything.
  commit() {
    this.beforeCommit(this.draft);
    const edit = { ...this.draft, id: `${Date.now()}-${Math.random()}`, schemeAfter: this.scheme };
    this.draft = null;
    const changesScheme = !isSameScheme(edit.schemeBefore, edit.schemeAfter);
    if (!changesScheme) this.scheme = edit.schemeAfter = edit.schemeBefore;
    if (!changesScheme && !ALL_LAYERS.some((layer) => Work.changes(edit, layer))) return false;
    for (const patch of Object.values(edit.patches))
      [patch.before, patch.after] = [patch.before.packed(), patch.after.packed()];
    this.edits.splice(this.position++, Infinity, edit);
    this.announceEdit(edit);
    return true;
  }

  edit(label, change, facts) {
    this.begin(label, facts);
    try {
      change();
    } catch (error) {
      this.cancel();
      throw error;
    }
    return this.commit();
  }

  cancel() {
    const { draft } = this;
    if (!draft) return;
    this.draft = null;
    this.revert(draft);
    this.announce();
  }

  announceEdit(edit) {
    this.announce(...(isSameScheme(edit.schemeBefore, edit.schemeAfter) ? [] : ["scheme", "schemeEdited"]), "history");
  }

  apply(edit) {
    for (const [layer, { after }] of Object.entries(edit.patches)) fillRuns(this[layer], after);
    this.scheme = edit.schemeAfter;
    this.hasNewStrokes ||= Work.changes(edit, "strokes");
  }

  revert(edit) {
    for (const [layer, { before }] of Object.entries(edit.patches)) {
      const { starts, ends, values } = before;
      for (let run = starts.length - 1; run >= 0; run--) this[layer].fill(values[run], starts[run], ends[run]);
    }
    this.scheme = edit.schemeBefore;
    this.hasNewStrokes ||= Work.changes(edit, "strokes");
  }

  // Each returns the edit, if there was one. One that `isImplied` by the next goes with it.
  undo() {
    this.cancel();
    if (!this.canUndo) return null;
    const edit = this.edits[--this.position];
    this.revert(edit);
    this.announceEdit(edit);
    if (this.edits[this.position - 1]?.isImplied) this.undo();
    return edit;
  }

  redo() {
    this.cancel();
    if (this.position === this.edits.length) return null;
    const edit = this.edits[this.position++];
    this.apply(edit);
    this.announceEdit(edit);
    return edit.isImplied ? this.redo() : edit;
  }

  // Puts another history in the place of this one.
  restore({ edits, position, scheme }) {
    this.cancel();
    for (const layer of ALL_LAYERS) this[layer].fill(0);
    for (const edit of edits.slice(0, position)) this.apply(edit);
    Object.assign(this, { edits, position, scheme, hasNewStrokes: true });
    this.announce("scheme");
  }
}
