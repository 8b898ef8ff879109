// What lies over every view: the mask with its strokes, and the region under the cursor.
"use strict";

const MOST_LIT_SHARE = 0.05;

// Green would vanish on leaves, so its tint is paler and stronger.
function tintOf(rgb, opacity) {
  const isGreen = rgb[1] > Math.max(rgb[0], rgb[2]) + 30;
  const shown = isGreen ? rgb.map((part) => (part + 255) / 2) : rgb;
  return packed(shown, Math.round(255 * (isGreen ? 1 - (1 - opacity) ** 1.7 : opacity)));
}

// `tint` is the mask's opacity, in 0-1. Strokes and the mask's edges are solid, unless it `isFaint`.
function paintMask(words, grid, work, tint, isFaint) {
  const [tinted, solid] = [new Uint32Array(256), new Uint32Array(256)];
  for (const { slot, colour } of work.scheme.classes) {
    tinted[slot] = tintOf(rgbOf(colour), tint * (isFaint ? 0.3 : 1));
    solid[slot] = isFaint ? tinted[slot] : packed(rgbOf(colour));
  }
  const [paint, strokes, slots] = [work.paint, work.strokes, work.grown].map((layer) => sample(layer, grid));
  for (let at = 0; at < slots.length; at++) {
    slots[at] = paint[at] || strokes[at] || slots[at]; // erased pixels have no colour
    words[at] = strokes[at] && !paint[at] ? solid[slots[at]] : tinted[slots[at]];
  }
  if (isFaint) return;
  const casing = packed(BLACK, 150); // beside unlabelled pixels, so that an edge shows on its own colour
  forEachChange(slots, grid.width, (a, b) => {
    words[a] = solid[slots[a]] || casing;
    words[b] = solid[slots[b]] || casing;
  });
  // A stroke is ringed, or it would be lost in its own class at full tint.
  const ring = packed(WHITE, 200);
  forEachChange(strokes, grid.width, (a, b) => {
    const [inside, outside] = strokes[a] ? [a, b] : [b, a];
    if (strokes[outside] || paint[inside]) return;
    words[outside] = ring;
    const further = 2 * outside - inside;
    if (strokes[further] === 0 && words[further] !== ring) words[further] = casing;
  });
}

// The segment is lightened, and edged in the colour that a click would give it. One too pale to lighten is tinted.
// In a zoomed view all but a small one is only edged, or it would wash out the detail.
function paintHighlight(words, regions, grid, cut, segment, colour, isZoomed) {
  const isInside = new Uint8Array(regions.length);
  const isPale = smallest(cut.colourOf(segment)) > 190;
  const [light, edge, ring] = [packed(isPale ? rgbOf(colour) : WHITE, 90), packed(rgbOf(colour)), packed(WHITE)];
  let area = 0;
  for (let at = 0; at < regions.length; at++) area += isInside[at] = Number(cut.segmentOf[regions[at]] === segment);
  const isLit = !isZoomed || area < MOST_LIT_SHARE * regions.length;
  for (let at = 0; isLit && at < regions.length; at++) if (isInside[at]) words[at] = light;
  forEachChange(isInside, grid.width, (a, b) => {
    const [inside, outside] = isInside[a] ? [a, b] : [b, a];
    words[inside] = ring;
    words[outside] = edge;
    const further = 2 * outside - inside;
    const wraps = b - a === 1 && Math.abs((further % grid.width) - (outside % grid.width)) > 1;
    if (isInside[further] === 0 && !wraps) words[further] = edge;
  });
}

// Runs a painter, and puts its picture on each of the canvases. With no painter they are cleared.
function showOverlay(canvases, view, grid, paint) {
  const picture = paint && new ImageData(grid.width, grid.height);
  paint?.(new Uint32Array(picture.data.buffer));
  for (const canvas of canvases) {
    fitCanvas(canvas, view, grid.density);
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (picture) pen.putImageData(picture, grid.left, grid.top);
  }
}

function fitCanvas(canvas, view, density) {
  const [width, height] = [Math.round(view.width * density), Math.round(view.height * density)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  Object.assign(canvas.style, { width: `${view.width}px`, height: `${view.height}px` });
}
