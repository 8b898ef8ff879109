// Keeps the work and its file in the served folder alike.
//
// A file's *revision* is a hash of it, or "" if there is none. The server takes a new file only from a page that knew
// the last one. The browser stores the edits too, so that undo and any unsaved ones outlive the page and the server.
"use strict";

// Whether the model's prediction has been accepted since the work last started afresh.
const isAccepted = ({ edits, position }) =>
  Boolean(edits.slice(0, position).findLast((edit) => edit.accepts || edit.startsAfresh)?.accepts);

// A PNG as the work's `strokes` and `paint`, with the `file` that they came from.
async function readLayers(app, name, bytes) {
  const file = await readNamedMask(app, name, bytes);
  const [paint, strokes] = [await slotsInFolder(app, file), new Uint8Array(file.indices.length)];
  const marks = file.strokes
    ? runsOf((await readNamedMask(app, name, file.strokes)).indices, app.work.width)
    : new Runs();
  forEachRun(marks, (start, end) => {
    strokes.set(paint.subarray(start, end), start);
    paint.fill(0, start, end);
  });
  return { strokes, paint, file };
}

class MaskFile {
  saved = { revision: "", position: 0, isBehind: false }; // the position is that of the work's history
  isOpening = false;

  constructor(app, onEdit) {
    this.app = app;
    this.image = app.data.folder.image;
    this.history = new StoredHistory(`${app.data.folderKey}-${app.data.imageKey}`, () => {});
    app.work.addEventListener("history", () => {
      if (this.isOpening) return;
      const position = Math.min(this.saved.position, Math.max(app.work.position - 1, 0));
      this.remember({ position, isBehind: true });
      onEdit();
    });
  }

  remember(change) {
    this.saved = { ...this.saved, ...change };
    this.history.write(this.app.work, this.saved);
  }

  async start() {
    await this.history.open();
    const stored = await this.history.readIfNewer();
    if (!stored) return;
    this.app.work.restore(stored);
    this.saved = stored.given;
  }

  // Takes the file as it is now, and makes any edits that it lacks again on top.
  async catchUp() {
    const { work } = this.app;
    const response = await ask("GET", "mask", { image: this.image });
    const [revision, bytes] = [response.headers.get("Revision"), await bytesOf(response)];
    const layers = revision ? await readLayers(this.app, "The saved mask", bytes) : {};
    while (work.draft) await pause(50);
    const wasBehind = this.saved.isBehind;
    const unsaved = wasBehind ? work.edits.slice(this.saved.position, work.position) : [];
    this.isOpening = true;
    work.restore({ edits: [], position: 0, scheme: work.scheme });
    work.edit("opening", () => replaceLayers(work, layers), { accepts: layers.file?.note.accepted, isFinal: true });
    this.isOpening = false;
    this.saved = { revision, position: work.position, isBehind: false };
    // Tabs share the stored history, so one that only follows must leave it to the one that edits.
    if (wasBehind) this.history.write(work, this.saved);
    for (const { label, patches, accepts } of unsaved) {
      const redo = (layer) =>
        forEachRun(patches[layer].after, (start, end, slot) => work.fill(layer, start, end, slot));
      work.edit(label, () => EDITED_LAYERS.forEach(redo), { accepts });
    }
  }

  async save() {
    const { work } = this.app;
    const [slots, { position }, last] = [work.mask(), work, work.edits[work.position - 1]];
    const png = hasAny(slots) ? await classesPng(this.app, slots, isAccepted(work) ? { accepted: "yes" } : {}) : "";
    const { revision } = await askJson("PUT", "mask", { image: this.image, revision: this.saved.revision }, png);
    const isLatest = work.edits[work.position - 1] === last;
    this.remember(isLatest ? { revision, position, isBehind: false } : { revision });
  }
}
