// PNG's chunks, and writing a file. Masks never pass through a canvas, which has no palettes or 16 bits, applies colour
// profiles, and in some browsers adds noise.
"use strict";

const PNG_SIGNATURE = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a);
const [GREY, RGB, INDEXED, GREY_ALPHA, RGB_ALPHA] = [0, 2, 3, 4, 6]; // PNG's colour types
const CHANNELS = { [GREY]: 1, [RGB]: 3, [INDEXED]: 1, [GREY_ALPHA]: 2, [RGB_ALPHA]: 4 };

const fromLatin1 = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0));
const toLatin1 = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

function checksum(bytes) {
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

// Its length, name, body and checksum.
function pngChunk(name, body) {
  const chunk = new Uint8Array(body.length + 12);
  viewOf(chunk).setUint32(0, body.length);
  chunk.set(fromLatin1(name), 4);
  chunk.set(body, 8);
  viewOf(chunk).setUint32(body.length + 8, checksum(chunk.subarray(4, -4)));
  return chunk;
}

const textChunk = ([key, text]) => pngChunk("tEXt", fromLatin1(`${key}\0${text}`));

// `pixelOfSlot` has the bytes to write for each slot, or none for 0. `chunks` go before the pixels.
async function writePng({ width, height, slots, colourType, depth, pixelOfSlot, chunks }) {
  const header = new Uint8Array(13);
  viewOf(header).setUint32(0, width);
  viewOf(header).setUint32(4, height);
  header.set([depth, colourType], 8);
  const size = (CHANNELS[colourType] * depth) / 8;
  const rows = new Uint8Array(height * (1 + width * size)); // each starts with its filter, 0 for none
  forEachRun(runsOf(slots, width), (start, end, slot) => {
    const [first, pixel] = [start * size + Math.floor(start / width) + 1, pixelOfSlot[slot] ?? [0]];
    if (size === 1) return rows.fill(pixel[0], first, first + end - start);
    for (let i = 0; i < (end - start) * size; i++) rows[first + i] = pixel[i % size];
  });
  const parts = [
    PNG_SIGNATURE,
    pngChunk("IHDR", header),
    ...chunks,
    pngChunk("IDAT", await deflate([rows])),
    pngChunk("IEND", []),
  ];
  return new Blob(parts, { type: "image/png" });
}
