// Reading a PNG's stored samples, of any colour type, depth and interlacing.
"use strict";

const DAMAGED = "is damaged or cut short.";
const DEPTHS = {
  [GREY]: [1, 2, 4, 8, 16],
  [RGB]: [8, 16],
  [INDEXED]: [1, 2, 4, 8],
  [GREY_ALPHA]: [8, 16],
  [RGB_ALPHA]: [8, 16],
};
const ORIENTATION_TAG = 274;
// An interlaced file has seven passes. Each has a first column and row, and steps between its columns and rows.
const PASSES = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
];

// The bodies of the chunks, by name.
function readChunks(bytes) {
  if (!PNG_SIGNATURE.every((byte, i) => bytes[i] === byte)) {
    throw new Refusal(
      "is not a PNG file. For a TIFF, COCO or labelme mask, run segkit explore again with --classes FILE.",
    );
  }
  const [view, chunks] = [viewOf(bytes), new Map()];
  for (let at = PNG_SIGNATURE.length, end; !chunks.has("IEND"); at = end + 4) {
    end = at + 12 > bytes.length ? Infinity : at + 8 + view.getUint32(at);
    if (end + 4 > bytes.length || checksum(bytes.subarray(at + 4, end)) !== view.getUint32(end))
      throw new Refusal(DAMAGED);
    const name = toLatin1(bytes.subarray(at + 4, at + 8));
    if (!chunks.has(name)) chunks.set(name, []);
    chunks.get(name).push(bytes.subarray(at + 8, end));
  }
  return chunks;
}

// Broken EXIF is common, and no reason to refuse the pixels.
function exifOrientation(exif) {
  try {
    const view = viewOf(exif.subarray(toLatin1(exif.subarray(0, 4)) === "Exif" ? 6 : 0));
    const isLittle = view.getUint8(0) === "I".charCodeAt(0);
    const directory = view.getUint32(4, isLittle);
    for (let entry = 0; entry < view.getUint16(directory, isLittle); entry++) {
      const at = directory + 2 + 12 * entry;
      if (view.getUint16(at, isLittle) === ORIENTATION_TAG) return view.getUint16(at + 8, isLittle);
    }
  } catch {}
  return 1;
}

// All but the pixels, so that a file of the wrong size is refused before they are unpacked.
function readPngHeader(bytes) {
  const chunks = readChunks(bytes);
  const [header] = chunks.get("IHDR") ?? [];
  if (header?.length !== 13 || !DEPTHS[header[9]]?.includes(header[8]) || !chunks.has("IDAT"))
    throw new Refusal(DAMAGED);
  if (chunks.get("fcTL")?.length > 1) throw new Refusal("is an animation, not one mask.");
  const texts = (chunks.get("tEXt") ?? []).map((body) => toLatin1(body).split("\0"));
  return {
    chunks,
    width: viewOf(header).getUint32(0),
    height: viewOf(header).getUint32(4),
    depth: header[8],
    colourType: header[9],
    isInterlaced: header[12] === 1,
    orientation: chunks.has("eXIf") ? exifOrientation(chunks.get("eXIf")[0]) : 1,
    note: Object.fromEntries(texts),
  };
}

function paeth(left, above, corner) {
  const toLeft = Math.abs(above - corner);
  const toAbove = Math.abs(left - corner);
  const toCorner = Math.abs(left + above - 2 * corner);
  return toLeft <= toAbove && toLeft <= toCorner ? left : toAbove <= toCorner ? above : corner;
}

// A row's bytes are stored as differences from a guess, which its filter makes from the bytes to the left and above.
function unfilter(filter, row, above, pixelBytes) {
  if (filter > 4) throw new Refusal(DAMAGED);
  for (let i = 0; filter && i < row.length; i++) {
    const left = i < pixelBytes ? 0 : row[i - pixelBytes];
    if (filter === 1) row[i] += left;
    else if (filter === 2) row[i] += above[i];
    else if (filter === 3) row[i] += (left + above[i]) >> 1;
    else row[i] += paeth(left, above[i], i < pixelBytes ? 0 : above[i - pixelBytes]);
  }
}

function sampleIn(row, index, depth) {
  if (depth === 8) return row[index];
  if (depth === 16) return 256 * row[2 * index] + row[2 * index + 1];
  return (row[(index * depth) >> 3] >> (8 - depth - ((index * depth) & 7))) & ((1 << depth) - 1);
}

// Each pixel's channels, in reading order.
async function readPngSamples({ chunks, width, height, depth, colourType, isInterlaced }) {
  const bytes = await inflate(chunks.get("IDAT")).catch(() => Promise.reject(new Refusal(DAMAGED)));
  const channels = CHANNELS[colourType];
  const samples = new (depth === 16 ? Uint16Array : Uint8Array)(width * height * channels);
  let at = 0;
  for (const [left, top, across, down] of isInterlaced ? PASSES : [[0, 0, 1, 1]]) {
    const rowBytes = Math.ceil((Math.ceil((width - left) / across) * channels * depth) / 8);
    let above = new Uint8Array(Math.max(rowBytes, 0));
    for (let y = top; rowBytes > 0 && y < height; y += down, at += 1 + rowBytes) {
      const row = bytes.subarray(at + 1, at + 1 + rowBytes);
      if (row.length < rowBytes) throw new Refusal(DAMAGED);
      unfilter(bytes[at], row, above, Math.ceil((channels * depth) / 8));
      above = row;
      if (depth === 8 && !isInterlaced) {
        samples.set(row, y * rowBytes);
        continue;
      }
      for (let x = left, index = 0; x < width; x += across) {
        for (let channel = 0; channel < channels; channel++)
          samples[(y * width + x) * channels + channel] = sampleIn(row, index++, depth);
      }
    }
  }
  return samples;
}
