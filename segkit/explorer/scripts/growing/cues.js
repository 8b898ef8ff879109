// What speaks for each label on each node. This follows methods/strokes/cues.py, which explains each cue; a test holds
// the two to the same results. Here a table is an array of nodes for each label.
"use strict";

const WORKING_PIXELS = 481 * 321;
const COLOUR_BIN = [25, 3, 3];
const UNSEEN_COLOUR = 1.2e-5;
const MARK_PULL = 1000;
const FEW_NODES = 2;
const [BORDER_COST, GIVING_UP] = [8.5, 2.5e-5];
const FAR = 1e6;
const BLUR_RADIUS = 3;
const RGB_TO_XYZ = [
  [0.4124, 0.3576, 0.1805],
  [0.2126, 0.7152, 0.0722],
  [0.0193, 0.1192, 0.9505],
];

function rgbToLab(rgb) {
  const linear = rgb.map((value) =>
    value <= 0.04045 * 255 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4,
  );
  const [x, y, z] = RGB_TO_XYZ.map((row) => {
    const ratio = sum(row.map((weight, channel) => weight * linear[channel])) / sum(row);
    return ratio > (6 / 29) ** 3 ? Math.cbrt(ratio) : ratio / (3 * (6 / 29) ** 2) + 4 / 29;
  });
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

// Each node's area and centre at the working size, and its colour in L*a*b*.
function surveyNodes(image, { runs, origins, isContested }, zoom) {
  const [areas, rows, columns] = [0, 1, 2].map(() => new Float64Array(origins.length));
  const colourSums = new Float64Array(3 * origins.length);
  forEachRun(runs, (start, end, node) => {
    if (node < 0) return;
    const [length, y] = [end - start, Math.floor(start / image.width)];
    areas[node] += length;
    rows[node] += length * y;
    columns[node] += length * ((start + end - 1) / 2 - y * image.width);
    if (isContested[origins[node]]) image.addColours(start, end, colourSums, 3 * node);
  });
  const colours = origins.map((region, node) => {
    const sums = isContested[region] ? colourSums.subarray(3 * node) : image.colourSums.subarray(3 * region);
    return rgbToLab([sums[0] / areas[node], sums[1] / areas[node], sums[2] / areas[node]]);
  });
  const toCentre = (total, node) => (total * zoom) / areas[node];
  return {
    areas: areas.map((area) => area * zoom ** 2),
    rows: rows.map(toCentre),
    columns: columns.map(toCentre),
    colours,
  };
}

// The table of how each label's marked pixels are shared among the nodes.
function markedShares(nodes, marks) {
  const marked = marks.slots.map(() => new Float64Array(nodes.origins.length));
  forEachOverlap(nodes.runs, marks.runs, (start, end, run, mark) => {
    const node = nodes.runs.values[run];
    if (node >= 0) marked[marks.slots.indexOf(marks.runs.values[mark])][node] += end - start;
  });
  return marked.map((own) => scaled(own, 1 / Math.max(sum(own), 1)));
}

const scaled = (values, factor) => values.map((value) => value * factor);

// Makes each node's entries add up to 1.
function normalised(table) {
  const totals = table[0].map((_, node) => sum(table.map((own) => own[node])));
  return table.map((own) => own.map((value, node) => value / totals[node]));
}

// A Gaussian blur along one axis of a flattened histogram, whose neighbouring bins are `stride` apart.
function blurred(histogram, size, stride) {
  const bell = Array.from({ length: 2 * BLUR_RADIUS + 1 }, (_, i) => Math.exp(-((i - BLUR_RADIUS) ** 2) / 2));
  const weights = scaled(bell, 1 / sum(bell));
  const result = new Float64Array(histogram.length);
  for (let bin = 0; bin < histogram.length; bin++) {
    if (!histogram[bin]) continue;
    const place = Math.floor(bin / stride) % size;
    for (let step = Math.max(-BLUR_RADIUS, -place); step <= Math.min(BLUR_RADIUS, size - 1 - place); step++) {
      result[bin + step * stride] += histogram[bin] * weights[step + BLUR_RADIUS];
    }
  }
  return result;
}

function colourVotes(colours, shares) {
  const unshaded = colours.map(([lightness, a, b]) => [lightness, ...scaled([a, b], (50 + 16) / (lightness + 16))]);
  const binOfNode = new Uint32Array(colours.length);
  const axes = [];
  let binCount = 1;
  COLOUR_BIN.forEach((binWidth, axis) => {
    const values = unshaded.map((colour) => colour[axis]);
    const mean = sum(values) / values.length;
    const bins = values.map((value) => roundHalfEven((value - mean) / binWidth));
    const lowest = smallest(bins);
    bins.forEach((bin, node) => (binOfNode[node] += (bin - lowest) * binCount));
    axes.push({ size: largest(bins) - lowest + 1, stride: binCount });
    binCount *= axes[axis].size;
  });
  const votes = shares.map((own) => {
    let density = new Float64Array(binCount);
    own.forEach((share, node) => (density[binOfNode[node]] += share));
    for (const { size, stride } of axes) density = blurred(density, size, stride);
    return own.map((_, node) => density[binOfNode[node]] + UNSEEN_COLOUR);
  });
  return normalised(votes);
}

function scatterOf({ rows, columns }, shares) {
  const variance = (places) =>
    sum(shares.map((share, i) => share * places[i] ** 2)) - sum(shares.map((share, i) => share * places[i])) ** 2;
  return Math.sqrt(Math.max(variance(rows) + variance(columns), 0));
}

function distancesFrom({ rows, columns }, shares) {
  const squared = new Float64Array(shares.length).fill(FAR ** 2);
  for (let marked = 0; marked < shares.length; marked++) {
    if (!shares[marked]) continue;
    for (let node = 0; node < shares.length; node++) {
      const down = rows[node] - rows[marked];
      const across = columns[node] - columns[marked];
      squared[node] = Math.min(squared[node], down * down + across * across);
    }
  }
  return squared.map(Math.sqrt);
}

// The table of the level at which each node joins one of the label's marks.
function floodLevels(borders, shares) {
  const count = shares[0].length;
  const sets = Array.from({ length: count }, (_, node) => node);
  const [parents, levels] = [[], sets.map(() => 0)];
  const find = (node) => {
    while (sets[node] !== node) node = sets[node] = sets[sets[node]];
    return node;
  };
  for (const { first, second, level } of [...borders].sort((a, b) => a.level - b.level)) {
    const [a, b, made] = [find(first), find(second), sets.length];
    if (a === b) continue;
    sets[a] = sets[b] = sets[made] = parents[a] = parents[b] = made;
    levels[made] = level;
  }
  return shares.map((own) => {
    const holdsMark = sets.map((_, segment) => own[segment] > 0);
    parents.forEach((parent, segment) => (holdsMark[parent] ||= holdsMark[segment]));
    const found = new Float64Array(sets.length);
    for (let segment = sets.length - 1; segment >= 0; segment--)
      found[segment] = holdsMark[segment] ? levels[segment] : (found[parents[segment]] ?? 1);
    return found.subarray(0, count);
  });
}

const pullOf = (share) => (share > 0 ? MARK_PULL : 0);

// Which nodes show each label's colours. A label with few marks borrows the nodes that borders alone give it.
function colourShares(shares, areas, borders, crossing) {
  const borrowed = shares.map((own) => Math.exp(-own.filter(Boolean).length / FEW_NODES));
  if (largest(borrowed) < 0.02) return shares;
  const probabilities = walk(borders, crossing, [...shares.map((own) => own.map(pullOf)), scaled(areas, GIVING_UP)]);
  return shares.map((own, label) => {
    const likely = areas.map((area, node) => area * probabilities[label][node] ** 2);
    const total = Math.max(sum(likely), 1e-30);
    return own.map((share, node) => (1 - borrowed[label]) * share + (borrowed[label] * likely[node]) / total);
  });
}

// Null if no mark lies on a node.
function findCues(image, nodes, marks) {
  const shares = markedShares(nodes, marks);
  if (!shares.some((own) => own.some(Boolean))) return null;
  const zoom = Math.sqrt(WORKING_PIXELS / (image.width * image.height));
  const survey = surveyNodes(image, nodes, zoom);
  const { areas, rows, columns, colours } = survey;
  const { borders } = nodes;
  const lengths = borders.map(({ length }) => length * zoom);
  const crossing = borders.map(({ strength }, border) => lengths[border] * Math.exp(-BORDER_COST * strength));
  const [bottom, right] = [(image.height - 1) * zoom, (image.width - 1) * zoom];
  return {
    areas,
    depths: rows.map((row, node) => Math.min(row, columns[node], bottom - row, right - columns[node])),
    borders,
    lengths,
    colourSteps: borders.map(({ first, second }) =>
      Math.hypot(...colours[first].map((value, axis) => value - colours[second][axis])),
    ),
    shares,
    scatters: shares.map((own) => scatterOf(survey, own)),
    distances: shares.map((own) => distancesFrom(survey, own)),
    floodLevels: floodLevels(borders, shares),
    colourVotes: colourVotes(colours, colourShares(shares, areas, borders, crossing)),
  };
}
