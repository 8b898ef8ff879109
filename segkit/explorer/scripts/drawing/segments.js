// The views of a cut. Each paints `words`, one packed colour for each pixel of the grid, given the `regions` there.
// Lines are drawn at the screen's size, so they stay thin at any zoom.
"use strict";

// Every current processor is little-endian.
const packed = ([red, green, blue], alpha = 255) => ((alpha << 24) | (blue << 16) | (green << 8) | red) >>> 0;
const [BLACK, WHITE] = [
  [0, 0, 0],
  [255, 255, 255],
];
const SMALL_ON_SCREEN = 120; // the area, in the page's pixels, below which an outline would hide a segment
const LEVEL_RAMP = [
  [245, 150, 0],
  [200, 20, 90],
  [20, 0, 70],
];
const MERGED = [205, 205, 205];
const [ONLY_FIRST, ONLY_OTHER] = [
  [255, 150, 0],
  [0, 200, 255],
];
// Two borders count as the same within three cells, which is half a percent of the image's diagonal.
const [CELL_SHARE, CELLS_APART] = [0.0017, 3];

// Visits each two neighbouring pixels of the grid whose values differ.
function forEachChange(values, width, visit) {
  for (let row = 0; row < values.length; row += width) {
    for (let at = row + 1; at < row + width; at++) if (values[at - 1] !== values[at]) visit(at - 1, at);
  }
  for (let at = width; at < values.length; at++) if (values[at - width] !== values[at]) visit(at - width, at);
}

function forEachCutBorder(regions, width, { segmentOf }, visit) {
  forEachChange(regions, width, (a, b) => segmentOf[regions[a]] !== segmentOf[regions[b]] && visit(a, b));
}

function dimMaskedOut(words, regions) {
  const dim = packed(BLACK, 170);
  for (let at = regions.indexOf(0); at >= 0 && at < regions.length; at++) if (!regions[at]) words[at] = dim;
}

// A dark line beside a light one shows on any colour. A small segment is outlined from outside, and so stays visible.
function paintBoundaries(words, regions, grid, cut) {
  const leastArea = SMALL_ON_SCREEN / (grid.scale / grid.density) ** 2;
  const isSmall = (at) => regions[at] && cut.areas[cut.segmentOf[regions[at]]] < leastArea;
  const contrasting = (at, alpha) => packed(cut.tree.isDark(regions[at]) ? WHITE : BLACK, alpha);
  const [dark, light] = [packed(BLACK, 200), packed(WHITE, 220)];
  dimMaskedOut(words, regions);
  forEachCutBorder(regions, grid.width, cut, (a, b) => {
    if (isSmall(a) && isSmall(b)) words[a] = contrasting(a, 90);
    else if (isSmall(a)) words[b] = contrasting(b, 200);
    else if (isSmall(b)) words[a] = contrasting(a, 200);
    else {
      words[a] = dark;
      words[b] = light;
    }
  });
}

function paintMeans(words, regions, grid, cut) {
  const colours = cut.segmentOf.map((segment) => packed(cut.colourOf(segment)));
  for (let at = 0; at < words.length; at++) words[at] = colours[regions[at]];
}

function colourOfLevel(level) {
  const place = clamp(level, 0, 1) * (LEVEL_RAMP.length - 1);
  const below = Math.min(Math.floor(place), LEVEL_RAMP.length - 2);
  return packed(
    LEVEL_RAMP[below].map((low, channel) => low + (place - below) * (LEVEL_RAMP[below + 1][channel] - low)),
  );
}

// The cut's borders are bold and coloured by level. Those that it has merged are thin and grey.
function paintContours(words, regions, grid, cut) {
  const colours = Uint32Array.from({ length: 101 }, (_, percent) => colourOfLevel(percent / 100));
  const merged = packed(MERGED);
  words.fill(packed(WHITE));
  dimMaskedOut(words, regions);
  forEachChange(regions, grid.width, (a) => (words[a] = merged));
  forEachCutBorder(regions, grid.width, cut, (a, b) => {
    const level = cut.tree.levels[cut.tree.joiningStep(regions[a], regions[b])] ?? 1;
    words[a] = words[b] = colours[Math.round(100 * clamp(level, 0, 1))];
  });
}

// A function that says whether a place in the image is near one of the cut's borders. It does not depend on the zoom.
function nearnessToBorders(cut, { width, height }) {
  const cell = Math.max(1, Math.round(CELL_SHARE * Math.hypot(width, height)));
  const middles = (length) =>
    Int32Array.from({ length: Math.ceil(length / cell) }, (_, i) => Math.min(i * cell + (cell >> 1), length - 1));
  const [columns, rows] = [middles(width), middles(height)];
  const regions = sample(cut.tree.regionAt, { columns, rows, width: columns.length, imageWidth: width });
  const isNear = new Uint8Array(regions.length);
  forEachCutBorder(regions, columns.length, cut, (a, b) => {
    const [left, right] = [
      Math.max((a % columns.length) - CELLS_APART, 0),
      Math.min((b % columns.length) + CELLS_APART + 1, columns.length),
    ];
    const [top, bottom] = [
      Math.max(Math.floor(a / columns.length) - CELLS_APART, 0),
      Math.floor(b / columns.length) + CELLS_APART,
    ];
    for (let row = top; row <= bottom; row++) isNear.fill(1, row * columns.length + left, row * columns.length + right);
  });
  return (x, y) => isNear[Math.floor(y / cell) * columns.length + Math.floor(x / cell)];
}

// Of two distances, the earlier panel's has the first colour.
function paintDifferences(words, regions, grid, cut, other, isFirst) {
  const image = { width: grid.imageWidth, height: cut.tree.regionAt.length / grid.imageWidth };
  const isNear = (which, at) => {
    which.isNearBorder ??= nearnessToBorders(which, image);
    return which.isNearBorder(grid.columns[at % grid.width], grid.rows[Math.floor(at / grid.width)]);
  };
  const [here, there] = (isFirst ? [ONLY_FIRST, ONLY_OTHER] : [ONLY_OTHER, ONLY_FIRST]).map((rgb) => packed(rgb));
  const both = packed(WHITE, 170);
  words.fill(packed(BLACK, 150));
  forEachCutBorder(sample(other.tree.regionAt, grid), grid.width, other, (a, b) => {
    if (!isNear(cut, a)) words[a] = words[b] = there;
  });
  forEachCutBorder(regions, grid.width, cut, (a, b) => {
    if (isNear(other, a)) words[a] = both;
    else words[a] = words[b] = here;
  });
}

// Where lines are told apart by colour, the mask is faint.
const VIEWS = {
  boundaries: { paint: paintBoundaries },
  photo: { paint: dimMaskedOut },
  means: { paint: paintMeans },
  contours: { paint: paintContours, hasFaintMask: true },
  differences: { paint: paintDifferences, hasFaintMask: true },
};
