// Masks as PNG files, with the values that `segkit.read_labels` gives them and the note that segkit's own files carry.
"use strict";

const NOTE_VERSION = "1";
const NAMES_ROOM = 1200; // as in io/class_notes.py
// A class PNG carries its strokes, as a PNG, in this private chunk. The capital tells an image editor to drop it.
const STROKES_CHUNK = "stRK";

// pycocotools reads JSON in the system's encoding, and PNG's text is Latin-1.
const asciiJson = (value) =>
  JSON.stringify(value).replace(
    /[\u007f-\uffff]/g,
    (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
const givenNames = (scheme) =>
  Object.fromEntries(Object.entries(namesOf(scheme)).filter(([value, name]) => name !== value));
const namesFitNote = (scheme) => JSON.stringify(asciiJson(givenNames(scheme))).length <= NAMES_ROOM;
const asBytes = (value, count) =>
  Array.from({ length: count }, (_, i) => Math.floor(value / 256 ** (count - 1 - i)) % 256);

// With a palette where the values allow it, so that any viewer shows the classes in their colours.
function writeMask({ width, height }, slots, scheme, facts, moreChunks = []) {
  const highest = scheme.classes.at(-1).value;
  const [colourType, depth] =
    highest < 2 ** 8 ? [INDEXED, 8] : highest < 2 ** 16 ? [GREY, 16] : [RGB, highest < 2 ** 24 ? 8 : 16];
  const note = { segkit_format_version: NOTE_VERSION, task: "explorer", ...facts };
  if (namesFitNote(scheme)) note.class_names = asciiJson(givenNames(scheme));
  const chunks = Object.entries(note).map(textChunk);
  if (colourType === INDEXED) {
    const palette = new Uint8Array(3 * 256);
    for (const { value, colour } of scheme.classes) palette.set(rgbOf(colour), 3 * value);
    chunks.push(pngChunk("PLTE", palette));
  }
  const size = (CHANNELS[colourType] * depth) / 8;
  const pixelOfSlot = Object.fromEntries(scheme.classes.map(({ slot, value }) => [slot, asBytes(value, size)]));
  return writePng({ width, height, slots, colourType, depth, pixelOfSlot, chunks: [...chunks, ...moreChunks] });
}

// Functions of a pixel: its value, and whether it is fully transparent. A colour is one number, unless all are grey.
function pixelReaders({ chunks, colourType, depth }, samples) {
  const channels = CHANNELS[colourType];
  const hasAlpha = colourType === GREY_ALPHA || colourType === RGB_ALPHA;
  let isGrey = true;
  for (let at = 0; channels >= 3 && isGrey && at < samples.length; at += channels) {
    isGrey = samples[at] === samples[at + 1] && samples[at] === samples[at + 2];
  }
  const [key] = colourType === GREY || colourType === RGB ? (chunks.get("tRNS") ?? []) : [];
  const keyColour =
    key?.length === 2 * channels &&
    Array.from({ length: channels }, (_, channel) => viewOf(key).getUint16(2 * channel));
  const base = 2 ** depth;
  const stretch = keyColour && depth < 8 ? 255 / (base - 1) : 1; // as read_labels does for shallow greys with transparency
  return {
    canHide: hasAlpha || Boolean(keyColour),
    valueAt(pixel) {
      const at = pixel * channels;
      return isGrey ? samples[at] * stretch : (samples[at] * base + samples[at + 1]) * base + samples[at + 2];
    },
    isHidden(pixel) {
      const at = pixel * channels;
      return hasAlpha
        ? samples[at + channels - 1] === 0
        : keyColour && keyColour.every((part, channel) => samples[at + channel] === part);
    },
  };
}

// On a transparent layer, black is a class, and takes the value after the file's largest.
function valueOfBlack({ canHide, valueAt, isHidden }, pixelCount) {
  if (!canHide) return 0;
  let [highest, hasHidden] = [0, false];
  for (let pixel = 0; pixel < pixelCount; pixel++) {
    highest = Math.max(highest, valueAt(pixel));
    hasHidden ||= isHidden(pixel);
  }
  return hasHidden ? highest + 1 : 0;
}

// The stored pixel that a viewer shows at (x, y), under the file's EXIF orientation.
function storedPixelFinder({ width, height }, orientation) {
  const isTurned = orientation >= 5 && orientation <= 8;
  const [shownWidth, shownHeight] = isTurned ? [height, width] : [width, height];
  const [flipsColumns, flipsRows] = [[2, 3, 6, 7].includes(orientation), [3, 4, 7, 8].includes(orientation)];
  const find = (x, y) => {
    const column = flipsColumns ? shownWidth - 1 - x : x;
    const row = flipsRows ? shownHeight - 1 - y : y;
    return isTurned ? column * width + row : row * width + column;
  };
  return { shownWidth, shownHeight, find };
}

function namesInNote(note) {
  try {
    return Object.fromEntries(
      Object.entries(JSON.parse(note.class_names)).filter(
        ([value, name]) => /^\d+$/.test(value) && name && typeof name === "string",
      ),
    );
  } catch {
    return {};
  }
}

// The colour that the file shows a value in, unless that is too dull to paint with.
function storedColour({ chunks, colourType, depth }, value) {
  const [palette] = colourType === INDEXED ? (chunks.get("PLTE") ?? []) : [];
  const rgb = palette
    ? [...palette.subarray(3 * value, 3 * value + 3)]
    : CHANNELS[colourType] >= 3 && depth === 8 && value > 255
      ? asBytes(value, 3)
      : [];
  return largest(rgb) - smallest(rgb) > 20 ? hexOf(rgb) : undefined;
}

// `indices` has each pixel's place among `values`. A refusal's message goes on from the file's name.
async function readMask(bytes, { width, height }, upright) {
  const png = readPngHeader(bytes);
  const { shownWidth, shownHeight, find } = storedPixelFinder(png, upright ? png.orientation : 1);
  if (shownWidth !== width || shownHeight !== height) {
    throw new Refusal(`has ${shownWidth} × ${shownHeight} pixels, but this image has ${width} × ${height}.`);
  }
  const readers = pixelReaders(png, await readPngSamples(png));
  const black = valueOfBlack(readers, width * height);
  const [indices, values] = [new Uint8Array(width * height), [0]];
  for (let y = 0, index = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const pixel = find(x, y);
      const value = readers.canHide && readers.isHidden(pixel) ? 0 : readers.valueAt(pixel) || black;
      if (value !== values[index]) index = values.includes(value) ? values.indexOf(value) : values.push(value) - 1;
      if (index > MOST_CLASSES) {
        throw new Refusal(
          `holds more than ${MOST_CLASSES} values, so it is no mask of classes. Is it a photograph, or were its edges smoothed?`,
        );
      }
      indices[y * width + x] = index;
    }
  }
  const [strokes] = png.chunks.get(STROKES_CHUNK) ?? [];
  return {
    indices,
    values,
    note: png.note,
    names: namesInNote(png.note),
    colourOf: (value) => storedColour(png, value),
    strokes,
  };
}
