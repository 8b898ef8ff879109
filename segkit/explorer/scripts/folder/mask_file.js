// The masks of a served folder: saving changes to any of them, and keeping this page's work like its own.
//
// A file's *revision* is a hash of it, or "" if there is none. The server takes a new file only from a page that knew
// the last one. A *target* is a place's name as `image`, with its `imageKey`, `width` and `height`, the `layer` that
// holds its objects (see formats/places.py), and by layer the `facts` that its files are to record.
"use strict";

const targetName = ({ image, width, height, layer }) => `${width} ${height} ${layer} ${image}`;

// A PNG's `marks`, with its `note`.
async function readMarks({ data, folder }, size, name, bytes) {
  const read = (png) => readNamedMask({ data, work: size }, name, png);
  const file = await read(bytes);
  const marks = new Uint16Array(await slotsInFolder(folder, file));
  const strokes = file.strokes && (await read(file.strokes)).indices;
  if (strokes) markStrokes(marks, strokes, size.width);
  return { marks, note: file.note };
}

async function fetchFile({ image }, layer) {
  const response = await ask("GET", "mask", { image, layer });
  return { revision: response.headers.get("Revision"), bytes: await bytesOf(response) };
}

async function readClasses(app, target, bytes) {
  const blank = { marks: new Uint16Array(target.width * target.height), isAccepted: false };
  if (!bytes.length) return blank;
  const isGrown = readPngHeader(bytes).note.task !== "explorer";
  try {
    const { marks, note } = await readMarks(app, target, "The saved mask", bytes);
    return { marks, isAccepted: Boolean(note.accepted), isGrown };
  } catch (error) {
    if (isGrown && !(error instanceof NoServer)) return blank; // such as a window's. The server keeps a copy of it.
    throw error;
  }
}

async function readObjects({ width, height }, bytes) {
  if (!bytes.length) return new Uint16Array(width * height);
  const png = readPngHeader(bytes);
  if (png.width !== width || png.height !== height || png.colourType !== GREY)
    throw new Refusal("The saved objects do not fit this image as it is read now: move their file away.");
  return new Uint16Array(await readPngSamples(png)).map((number) => number + NO_OBJECT);
}

function objectsPng({ width, height, facts, layer }, objects) {
  const numbers = objects.map((own) => own - NO_OBJECT);
  const note = {
    segkit_format_version: NOTE_VERSION,
    task: "explorer",
    holds: "objects",
    accepted: "yes",
    ...facts[layer],
  };
  const pixelOfSlot = Array.from({ length: largest(numbers) + 1 }, (_, number) => asBytes(number, 2));
  const chunks = Object.entries(note).map(textChunk);
  return writePng({ width, height, slots: numbers, colourType: GREY, depth: 16, pixelOfSlot, chunks });
}

// The labels that are on the disk, with the `revisions` of their two files.
async function fetchLabels(app, target) {
  const { layer = "instances" } = target; // unsaved work from before there were objects names none
  const [classes, objects] = await Promise.all(["classes", layer].map((each) => fetchFile(target, each)));
  return {
    ...(await readClasses(app, target, classes.bytes)),
    objects: await readObjects(target, objects.bytes),
    revisions: { classes: classes.revision, [layer]: objects.revision },
  };
}

// Makes the changes, which share a target, on the labels that are `known` to be on the disk. Returns the new labels.
async function saveChanges(app, changes, known) {
  const target = changes.at(-1);
  const { image, imageKey, width, height } = target;
  const [labels, revisions] = [await withChanges(known, changes, app.folder), { ...known.revisions }];
  const put = async (layer, png) => {
    const { revision, copy } = await askJson("PUT", "mask", { image, layer, revision: revisions[layer] }, png);
    if (copy) app.folder.notify(`The mask that ${image} had before is kept as ${copy}.`);
    revisions[layer] = revision;
  };
  if (changes.some(changesClasses)) {
    const slots = new Uint8Array(labels.marks); // a byte holds the slot alone
    const { strokes } = layersOfMarks(labels.marks);
    const page = { data: { imageKey }, work: { width, height, strokes, scheme: app.work.scheme } };
    const facts = { ...target.facts?.classes, ...(labels.isAccepted && { accepted: "yes" }) };
    await put("classes", hasAny(slots) ? await classesPng(page, slots, facts) : "");
  }
  if (changes.some((change) => change.objects))
    await put(target.layer, labels.objects[0] === UNCHECKED ? "" : await objectsPng(target, labels.objects));
  return { ...labels, revisions };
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
    const { place, readAs, slide } = data.folder;
    const layer = app.folder.isCounting ? "objects" : "instances";
    const factsOf = (own) => ({ read_as: readAs?.[own], ...(slide && { square: slide.square.join() }) });
    const facts = { classes: factsOf("classes"), [layer]: factsOf(layer) };
    this.target = { image: place, imageKey: data.imageKey, width: work.width, height: work.height, layer, facts };
    const key = `${data.folderKey}-${data.imageKey}${app.folder.isCounting ? "-counted" : ""}`;
    this.history = new StoredHistory(key, () => {}); // so that undo outlives the page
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

  async learn() {
    const isKnown = (layer) => this.known?.revisions[layer] === this.app.folder.state.revisions[layer];
    if (!["classes", this.target.layer].every(isKnown)) this.known = await fetchLabels(this.app, this.target);
  }

  async save(changes) {
    await this.learn();
    this.known = await saveChanges(this.app, changes, this.known);
    this.app.folder.state.revisions = this.known.revisions;
  }

  // Shows the file with any changes that it still lacks. If that is what the work has already, undo goes on working.
  async follow() {
    const { work, folder } = this.app;
    await this.learn();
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
      const layers = { ...layersOfMarks(labels.marks), objects: labels.objects };
      work.edit("opening", () => replaceLayers(work, layers), facts);
      this.isOpening = false;
      this.shown = labelsOfWork(work);
    }
    if (this.known.isGrown && !folder.isCounting)
      folder.notify("This is the map that segkit grow made. It trains once you have edited it.");
  }
}
