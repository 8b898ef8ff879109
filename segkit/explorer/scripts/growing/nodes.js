// Nodes: the finest regions, with those that two classes' strokes touch cut up so that each node has one at most.
// This follows methods/strokes/nodes.py, but on runs. Nodes are numbered from 0, and -1 is masked out.
"use strict";

const CELLS_ACROSS = 50;

// For each region, whether its marks disagree.
function findContested(image, marks) {
  const firstMark = new Uint8Array(image.regionCount + 1);
  const isContested = new Uint8Array(image.regionCount + 1);
  forEachOverlap(image.runs, marks.runs, (start, end, run, mark) => {
    const [region, slot] = [image.runs.values[run], marks.runs.values[mark]];
    if (region && (firstMark[region] ||= slot) !== slot) isContested[region] = 1;
  });
  return isContested;
}

// The image's runs, with those of contested regions split wherever a cell or a mark ends.
// Runs that touch are in one node if they have the same value.
function splitRuns(image, marks, isContested) {
  const { width, height } = image;
  const cell = Math.max(1, roundHalfEven(Math.sqrt(width * height) / CELLS_ACROSS));
  const [runs, regions] = [new Runs(), []];
  forEachRun(image.runs, (start, end, region) => {
    const add = (from, to, kind) => {
      runs.add(from, to, kind * isContested.length + region);
      regions.push(region);
    };
    if (!isContested[region]) return add(start, end, 0);
    const y = Math.floor(start / width);
    for (let from = start, to; from < end; from = to) {
      const column = Math.floor((from - y * width) / cell);
      const square = (column + Math.floor(y / cell)) % 2; // cells that touch always differ on a chessboard
      to = Math.min(end, y * width + (column + 1) * cell);
      scanRuns(marks.pixels, from, to, (first, last, slot) => add(first, last, square + 2 * slot));
    }
  });
  return { runs: runs.packed(), regions };
}

function roundHalfEven(number) {
  const nearest = Math.round(number);
  return nearest - number === 0.5 && nearest % 2 ? nearest - 1 : nearest;
}

// Borders keep the strength and level of the regions' border that they lie on. Those within a region have none.
function findBorders(image, runs, origins) {
  const lengths = new Map();
  forEachContact(runs, image.width, (firstRun, secondRun, length) => {
    const [a, b] = [runs.values[firstRun], runs.values[secondRun]];
    if (a === b || a < 0 || b < 0) return;
    const key = Math.min(a, b) * origins.length + Math.max(a, b);
    lengths.set(key, (lengths.get(key) ?? 0) + length);
  });
  return Array.from(lengths, ([key, length]) => {
    const [first, second] = [Math.floor(key / origins.length), key % origins.length];
    return { first, second, length, ...image.borderBetween(origins[first], origins[second]) };
  });
}

// `runs` hold each pixel's node, and `origins` each node's region.
function findNodes(image, marks) {
  const isContested = findContested(image, marks);
  const { runs, regions } = splitRuns(image, marks, isContested);
  const { partOfRun, count } = findParts(runs, image.width);
  const nodeOfPart = new Int32Array(count).fill(-1);
  const origins = [];
  regions.forEach((region, run) => {
    if (region && nodeOfPart[partOfRun[run]] < 0) nodeOfPart[partOfRun[run]] = origins.push(region) - 1;
  });
  runs.values = new Int32Array(partOfRun).map((part) => nodeOfPart[part]);
  return { runs, origins, isContested, borders: findBorders(image, runs, origins) };
}

// For each node, whether it touches a node of the same region that went to another class.
function alongCuts({ origins, borders }, slotOfNode) {
  const isAlong = new Uint8Array(origins.length);
  for (const { first, second } of borders) {
    if (origins[first] === origins[second] && slotOfNode[first] !== slotOfNode[second])
      isAlong[first] = isAlong[second] = 1;
  }
  return isAlong;
}
