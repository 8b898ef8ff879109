// The masks of a served folder: saving changes to any of them, and keeping this page's work like its own.
//
// A file's *revision* is a hash of it, or "" if there is none. The server takes a new file only from a page that knew
// the last one. A *target* is an `image`'s name, with its `imageKey`, `width` and `height`.
"use strict";

const targetName = ({ image, width, height }) => `${width} ${height} ${image}`;

// A PNG's `marks`, with its `note`.
async function readMarks({ data, folder }, size, name, bytes) {
  const read = (png) => readNamedMask({ data, work: size }, name, png);
  const file = await read(bytes);
  const marks = new Uint16Array(await slotsInFolder(folder, file));
  const strokes = file.strokes && (await read(file.strokes)).indices;
  if (strokes) markStrokes(marks, strokes, size.width);
  return { marks, note: file.note };
}

// The labels that are on the disk, with their `revision`.
async function fetchLabels(app, target) {
  const response = await ask("GET", "mask", { image: target.image });
  const [revision, bytes] = [response.headers.get("Revision"), await bytesOf(response)];
  const blank = { revision, marks: new Uint16Array(target.width * target.height), isAccepted: false };
  if (!revision) return blank;
  const isGrown = readPngHeader(bytes).note.task !== "explorer";
  try {
    const { marks, note } = await readMarks(app, target, "The saved mask", bytes);
    return { revision, marks, isAccepted: Boolean(note.accepted), isGrown };
  } catch (error) {
    if (isGrown && !(error instanceof NoServer)) return blank; // such as a window's. The server keeps a copy of it.
    throw error;
  }
}

// Makes the changes, which share a target, on the labels that are `known` to be on the disk. Returns the new labels.
async function saveChanges(app, changes, known) {
  const { image, imageKey, width, height } = changes.at(-1);
  const labels = await withChanges(known, changes, app.folder);
  const slots = new Uint8Array(labels.marks); // a byte holds the slot alone
  const { strokes } = layersOfMarks(labels.marks);
  const page = { data: { imageKey }, work: { width, height, strokes, scheme: app.work.scheme } };
  const png = hasAny(slots) ? await classesPng(page, slots, labels.isAccepted ? { accepted: "yes" } : {}) : "";
  const { revision, copy } = await askJson("PUT", "mask", { image, revision: known.revision }, png);
  if (copy) app.folder.notify(`The mask that ${image} had before is kept as ${copy}.`);
  return { ...labels, revision };
}

// This page's own image.
class MaskFile {
  shown = null; // the work's labels, as of its last edit
  known = null; // the labels that were last seen on the disk
  followed = null; // those that the work was last made to agree with
  isOpening = false;

  constructor(app, outbox, onEdit) {
    const { data, work } = app;
    Object.assign(this, { app, outbox });
    this.target = { image: data.folder.image, imageKey: data.imageKey, width: work.width, height: work.height };
    this.history = new StoredHistory(`${data.folderKey}-${data.imageKey}`, () => {}); // so that undo outlives the page
    work.addEventListener("history", () => {
      if (this.isOpening) return;
      this.postChange();
      onEdit();
    });
  }

  async start() {
    const { work } = this.app;
    await this.history.open();
    const stored = await this.history.readIfNewer();
    // The first release kept unsaved work in the history alone, after the position that it gave.
    const savedUpTo = stored?.given?.isBehind ? stored.given.position : null;
    if (stored) work.restore({ ...stored, position: savedUpTo ?? stored.position });
    this.shown = labelsOfWork(work);
    if (savedUpTo === null) return;
    work.restore(stored);
    this.postChange();
  }

  postChange() {
    const { work } = this.app;
    const labels = labelsOfWork(work);
    const change = changeBetween(this.shown, labels);
    this.shown = labels;
    const accepts = Boolean(work.edits[work.position - 1]?.accepts);
    if (change) this.outbox.add({ ...this.target, ...change, names: namesOf(work.scheme), accepts });
    this.history.write(work);
  }

  isTargetOf(change) {
    return targetName(change) === targetName(this.target);
  }

  async learn(revision) {
    if (this.known?.revision !== revision) this.known = await fetchLabels(this.app, this.target);
  }

  async save(changes) {
    await this.learn(this.app.folder.state.revision);
    this.known = await saveChanges(this.app, changes, this.known);
    this.app.folder.state.revision = this.known.revision;
  }

  // Shows the file with any changes that it still lacks. If that is what the work has already, undo goes on working.
  async follow() {
    const { work, folder } = this.app;
    await this.learn(folder.state.revision);
    if (this.followed === this.known) return;
    const { shown } = this;
    const unsaved = (await this.outbox.list()).filter((change) => this.isTargetOf(change));
    const labels = await withChanges(this.known, unsaved, folder);
    if (work.draft || this.shown !== shown) return; // the user has gone on, so it waits for the next round
    this.followed = this.known;
    if (changeBetween(shown, labels)) {
      this.isOpening = true;
      work.restore({ edits: [], position: 0, scheme: work.scheme });
      const facts = { accepts: labels.isAccepted, isFinal: true };
      work.edit("opening", () => replaceLayers(work, layersOfMarks(labels.marks)), facts);
      this.isOpening = false;
      this.shown = labelsOfWork(work);
    }
    if (this.known.isGrown) folder.notify("This is the map that segkit grow made. It trains once you have edited it.");
  }
}
