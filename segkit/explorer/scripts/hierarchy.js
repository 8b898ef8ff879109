// A hierarchy and its cuts. *Regions* are the finest ones, from 1; region 0 is masked out.
"use strict";

class Hierarchy {
  static async unpack(packed) {
    const [lengths, regions, colourSums, joins, levels] = await Promise.all([
      unpack(packed.runLengths, Uint32Array),
      unpack(packed.runRegions, Uint32Array),
      unpack(packed.colourSums, Float64Array),
      unpack(packed.joins, Uint32Array),
      unpack(packed.levels, Float64Array),
    ]);
    return new Hierarchy(packed.regionCount, runsOfLengths(lengths, regions), colourSums, joins, levels);
  }

  constructor(regionCount, runs, colourSums, joins, levels) {
    Object.assign(this, { regionCount, runs, colourSums, levels });
    this.regionAt = fillRuns(new (regionCount < 2 ** 16 ? Uint16Array : Uint32Array)(runs.ends.at(-1)), runs);
    this.areas = new Float64Array(regionCount + 1);
    forEachRun(runs, (start, end, region) => (this.areas[region] += end - start));

    // Union by size without path compression remembers the step at which any two regions joined.
    this.parent = Uint32Array.from(this.areas, (_, region) => region);
    this.linkedAt = new Float64Array(regionCount + 1).fill(Infinity);
    const sizes = new Uint32Array(regionCount + 1).fill(1);
    for (let step = 0; step < levels.length; step++) {
      let [a, b] = [this.root(joins[2 * step], step), this.root(joins[2 * step + 1], step)];
      if (sizes[a] < sizes[b]) [a, b] = [b, a];
      [this.parent[b], this.linkedAt[b]] = [a, step];
      sizes[a] += sizes[b];
    }
  }

  root(region, steps) {
    while (this.linkedAt[region] < steps) region = this.parent[region];
    return region;
  }

  // Infinity for regions that never join.
  joiningStep(a, b) {
    let step = -1;
    while (a !== b && step < Infinity) {
      const earlier = this.linkedAt[a] > this.linkedAt[b] ? b : a;
      b = earlier === a ? b : a;
      a = this.parent[earlier];
      step = this.linkedAt[earlier];
    }
    return step;
  }

  isDark(region) {
    const [sums, at] = [this.colourSums, 3 * region];
    return 0.3 * sums[at] + 0.59 * sums[at + 1] + 0.11 * sums[at + 2] < 110 * this.areas[region];
  }
}

// As in Python: make merges in order, then number the segments in reading order.
class Cut {
  constructor(tree, wanted) {
    this.tree = tree;
    this.steps = clamp(tree.regionCount - wanted, 0, tree.levels.length);
    this.count = tree.regionCount - this.steps;
    this.segmentOf = new Uint32Array(tree.regionCount + 1);
    this.areas = new Float64Array(this.count + 1);
    const segmentOfRoot = new Uint32Array(tree.regionCount + 1);
    const sums = new Float64Array(3 * (this.count + 1));
    for (let region = 1, numbered = 0; region <= tree.regionCount; region++) {
      const segment = (segmentOfRoot[tree.root(region, this.steps)] ||= ++numbered);
      this.segmentOf[region] = segment;
      this.areas[segment] += tree.areas[region];
      for (let channel = 0; channel < 3; channel++)
        sums[3 * segment + channel] += tree.colourSums[3 * region + channel];
    }
    this.colours = Uint8ClampedArray.from(sums, (total, i) => total / this.areas[Math.floor(i / 3)]);
  }

  segmentAt(pixel) {
    return this.segmentOf[this.tree.regionAt[pixel]];
  }

  colourOf(segment) {
    return [...this.colours.subarray(3 * segment, 3 * segment + 3)];
  }

  runsOf(segment) {
    const runs = new Runs();
    forEachRun(this.tree.runs, (start, end, region) => {
      if (this.segmentOf[region] !== segment) return;
      if (runs.ends.at(-1) === start) runs.ends[runs.ends.length - 1] = end;
      else runs.add(start, end, segment);
    });
    return runs.packed();
  }

  // A pixel that is surely in the segment, and near its middle.
  pixelIn(segment) {
    const { starts, ends } = this.runsOf(segment);
    const middle = starts.length >> 1;
    return starts[middle] + ((ends[middle] - starts[middle]) >> 1);
  }
}
