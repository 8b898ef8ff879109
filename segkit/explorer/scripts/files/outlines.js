// The exact outlines of a mask, along the sides of its pixels, as results/outlines/tracing.py finds them.
// A *polygon* is a part's outer ring, then its holes. A ring's points are [x, y] corners, and the last repeats the first.
"use strict";

// Walks from a pixel's top left corner with its part on the right.
function followRing(partAt, left, top, markTraced) {
  const part = partAt(left, top);
  const aheadRight = (x, y, dx, dy) => partAt(x + ((dx - dy - 1) >> 1), y + ((dy + dx - 1) >> 1));
  const ring = [[left, top]];
  let [x, y, dx, dy] = [left, top, 1, 0];
  for (;;) {
    if (dx === 1) markTraced(x, y);
    const neighbour = aheadRight(x + dx, y + dy, -dx, -dy);
    x += dx;
    y += dy;
    const aheadLeft = aheadRight(x, y, dy, -dx);
    let isPoint = true;
    // Turning left wherever possible keeps a ring from touching itself where its part meets itself at a corner.
    if (aheadLeft === part) [dx, dy] = [dy, -dx];
    else if (aheadRight(x, y, dx, dy) !== part) [dx, dy] = [-dy, dx];
    else isPoint = aheadLeft !== neighbour;
    if (x === left && y === top && dx === 1) return [...ring, [left, top]];
    if (isPoint) ring.push([x, y]);
  }
}

// Each slot's polygons.
function findPolygons(slots, width, height) {
  const runs = runsOf(slots, width);
  const { partOfRun } = findParts(runs, width);
  const parts = fillRuns(new Uint32Array(slots.length), { ...runs, values: partOfRun.map((part) => part + 1) });
  const partAt = (x, y) => (x < 0 || y < 0 || x >= width || y >= height ? 0 : parts[y * width + x]);
  const isTraced = new Uint8Array(slots.length); // of each pixel's top side
  const markTraced = (x, y) => (isTraced[y * width + x] = 1);
  const [polygonsOfSlot, polygonOfPart] = [new Map(), []];
  forEachRun(runs, (start, end, slot, run) => {
    const part = partOfRun[run];
    if (!polygonsOfSlot.has(slot)) polygonsOfSlot.set(slot, []);
    if (!polygonOfPart[part]) polygonsOfSlot.get(slot).push((polygonOfPart[part] = []));
    for (let pixel = start; pixel < end; pixel++) {
      if (isTraced[pixel] || (pixel >= width && parts[pixel - width] === parts[pixel])) continue;
      polygonOfPart[part].push(followRing(partAt, pixel % width, Math.floor(pixel / width), markTraced));
    }
  });
  return polygonsOfSlot;
}
