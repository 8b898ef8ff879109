// The files that the page saves, and their names.
//
// Training takes every `<stem>_<anything>.png` for a mask of that image, and wants only one. So the strokes and the
// single class have the stem last, and may lie beside the class PNG. Without one, training finds the strokes.
"use strict";

// Batches pass over a PNG whose note names a job. The class PNG must name none, or training would pass over it too.
const NOT_A_PHOTOGRAPH = { job: "explorer" };
const hasAny = (slots) => areasIn(slots)[0] < slots.length;

function strokesPng({ data, work }) {
  const facts = { ...NOT_A_PHOTOGRAPH, holds: "strokes", left_out: "0", painted_on: data.imageKey };
  return writeMask(work, work.strokes.slice(), work.scheme, facts);
}

async function classesPng(app, slots, moreFacts = {}) {
  const { data, work } = app;
  const strokes = hasAny(work.strokes) && new Uint8Array(await (await strokesPng(app)).arrayBuffer());
  const leftOut = work.scheme.classes.find((each) => each.isLeftOut);
  const facts = { holds: "classes", painted_on: data.imageKey, ...moreFacts };
  if (leftOut) facts.left_out = leftOut.value;
  if (!work.scheme.zeroName) facts.unlabelled = 0;
  return writeMask(work, slots, work.scheme, facts, strokes ? [pngChunk(STROKES_CHUNK, strokes)] : []);
}

function cutoutPng({ work, settings }, slots) {
  const { slot, name } = work.classIn(settings.slot);
  if (!slots.includes(slot)) throw new Refusal(`No pixel is “${name}” yet. Choose the class to save.`);
  const note = Object.entries({ segkit_format_version: NOTE_VERSION, ...NOT_A_PHOTOGRAPH });
  return writePng({
    width: work.width,
    height: work.height,
    slots,
    colourType: GREY,
    depth: 8,
    pixelOfSlot: { [slot]: [255] },
    chunks: note.map(textChunk),
  });
}

const plainWord = (name) => name.replace(/[^\p{L}\p{N}]+/gu, "-");

const SAVED_KINDS = {
  classes: { name: ({ data }) => `${data.stem}_classes.png`, write: classesPng },
  strokes: { name: ({ data }) => `strokes_${data.stem}.png`, write: strokesPng },
  coco: {
    name: ({ data }) => `${data.stem}_coco.json`,
    write: ({ data, work }, slots) => writeCoco(work, slots, data.name),
  },
  geojson: {
    name: ({ data }) => `${data.stem}.geojson`,
    write: ({ data, work }, slots) => writeGeojson(work, slots, data.map, data.inGeometry),
  },
  cutout: {
    name: ({ data, work, settings }) => `mask_of_${plainWord(work.classIn(settings.slot).name)}_in_${data.stem}.png`,
    write: cutoutPng,
  },
};

function download(name, blob) {
  const address = URL.createObjectURL(blob);
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 10 * 60 * 1000);
}

// Returns the file's name.
async function save(app, kind) {
  await app.grower.settled();
  const slots = kind === "strokes" ? app.work.strokes : app.work.mask();
  if (!hasAny(slots)) throw new Refusal("There is nothing to save yet: draw strokes, click regions, or use the brush.");
  const name = SAVED_KINDS[kind].name(app);
  download(name, await SAVED_KINDS[kind].write(app, slots));
  return name;
}
