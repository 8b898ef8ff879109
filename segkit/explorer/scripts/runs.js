// Pixels are numbered in reading order. A *run* is a stretch of them with one value, from `start` up to but not
// including `end`. Working on runs is what keeps a large image quick.
"use strict";

class Runs {
  starts = [];
  ends = [];
  values = [];

  add(start, end, value) {
    this.starts.push(start);
    this.ends.push(end);
    this.values.push(value);
  }

  // Typed arrays are smaller, and far quicker to store or send.
  packed() {
    return {
      starts: new Uint32Array(this.starts),
      ends: new Uint32Array(this.ends),
      values: new Uint32Array(this.values),
    };
  }
}

function forEachRun({ starts, ends, values }, visit) {
  for (let run = 0; run < starts.length; run++) visit(starts[run], ends[run], values[run], run);
}

function fillRuns(pixels, runs) {
  forEachRun(runs, (start, end, value) => pixels.fill(value, start, end));
  return pixels;
}

// Visits the runs of an array between two pixels. Bytes go four at a time.
function scanRuns(values, from, to, visit) {
  const words = values.BYTES_PER_ELEMENT === 1 && new DataView(values.buffer, values.byteOffset);
  for (let start = from, end; start < to; start = end) {
    const value = values[start];
    const fourAlike = Math.imul(value, 0x01010101);
    end = start + 1;
    if (words) while (end + 4 <= to && words.getInt32(end, true) === fourAlike) end += 4;
    while (end < to && values[end] === value) end++;
    visit(start, end, value);
  }
}

// From runs that fill the image, as Python's `runs_of` gives them.
function runsOfLengths(lengths, values) {
  let end = 0;
  const ends = Uint32Array.from(lengths, (length) => (end += length));
  return { starts: ends.map((each, run) => each - lengths[run]), ends, values };
}

function keptRuns(runs, isKept) {
  const kept = new Runs();
  forEachRun(runs, (start, end, value, run) => isKept(value, run) && kept.add(start, end, value));
  return kept.packed();
}

// Each byte becomes the table's entry for it.
function mapBytes(bytes, table) {
  const result = new Uint8Array(bytes.length);
  scanRuns(bytes, 0, bytes.length, (start, end, value) => result.fill(table[value], start, end));
  return result;
}

// How many pixels have each value.
function areasIn(bytes) {
  const areas = new Float64Array(256);
  scanRuns(bytes, 0, bytes.length, (start, end, value) => (areas[value] += end - start));
  return areas;
}

// The runs that are not 0. None goes on into the next row.
function runsOf(values, width) {
  const runs = new Runs();
  const keep = (start, end, value) => value && runs.add(start, end, value);
  for (let row = 0; row < values.length; row += width) scanRuns(values, row, row + width, keep);
  return runs.packed();
}

// Visits each stretch that lies in a run of both ascending lists, with the two runs' indices.
// `second` counts as `shift` pixels further on.
function forEachOverlap(first, second, visit, shift = 0) {
  for (let a = 0, b = 0; a < first.starts.length && b < second.starts.length;) {
    const start = Math.max(first.starts[a], second.starts[b] + shift);
    const end = Math.min(first.ends[a], second.ends[b] + shift);
    if (start < end) visit(start, end, a, b);
    if (first.ends[a] === end) a++;
    else b++;
  }
}

// Visits each two runs that share a side, with its length.
function forEachContact(runs, width, visit) {
  for (let run = 1; run < runs.starts.length; run++) {
    if (runs.starts[run] === runs.ends[run - 1] && runs.starts[run] % width) visit(run - 1, run, 1);
  }
  forEachOverlap(runs, runs, (start, end, below, above) => visit(above, below, end - start), width);
}

// Visits each two runs that share a corner, and some that share a side too.
function forEachCorner(runs, width, visit) {
  const rowOf = (run) => Math.floor(runs.starts[run] / width);
  const visitNear = (start, end, below, above) => rowOf(below) === rowOf(above) + 1 && visit(above, below);
  for (const shift of [width - 1, width + 1]) forEachOverlap(runs, runs, visitNear, shift);
}

// A *part* is made of runs of one value that share sides, or `byCorners` too. Gives each run's part, numbered from 0 in
// reading order, and their areas.
function findParts(runs, width, { byCorners = false } = {}) {
  const leaders = runs.starts.map((_, run) => run);
  const leaderOf = (run) => {
    while (leaders[run] !== run) run = leaders[run] = leaders[leaders[run]];
    return run;
  };
  const join = (first, second) => {
    if (runs.values[first] !== runs.values[second]) return;
    const [a, b] = [leaderOf(first), leaderOf(second)];
    leaders[Math.max(a, b)] = Math.min(a, b);
  };
  forEachContact(runs, width, join);
  if (byCorners) forEachCorner(runs, width, join);
  const partOfRun = new Uint32Array(leaders.length);
  let count = 0;
  for (let run = 0; run < leaders.length; run++)
    partOfRun[run] = leaders[run] === run ? count++ : partOfRun[leaderOf(run)];
  const areas = new Float64Array(count);
  forEachRun(runs, (start, end, _, run) => (areas[partOfRun[run]] += end - start));
  return { partOfRun, count, areas };
}
