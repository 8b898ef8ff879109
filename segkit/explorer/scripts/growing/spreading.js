// Spreading labels over the pieces. This follows segmentation/growing/spreading.py, which explains the method and its
// constants; a test holds the two to the same results. Here a table is an array of pieces for each label.
"use strict";

const WORKING_PIXELS = 481 * 321;
const COLOUR_BIN = [25, 3, 3];
const UNSEEN_COLOUR = 1.2e-5;
const NEAR = 20;
const [DISTANCE_POWER, SCATTER_POWER] = [4, 3.2];
const LEAST_SCATTER = 0.4;
const [STRENGTH_COST, LEVEL_COST, COLOUR_COST, PRIOR_COST] = [5, 3.5, 0.014, 1.25];
const STOPPING = 0.0006;
const LEAST_CERTAINTY = 0.01;
const MARK_PULL = 1000;
const FEW_PIECES = 2;
const GIVING_UP = 2.5e-5;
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

// Each piece's area and centre at the working size, and its colour in L*a*b*.
function surveyPieces(image, { runs, origins, isContested }, zoom) {
  const [areas, rows, columns] = [0, 1, 2].map(() => new Float64Array(origins.length));
  const colourSums = new Float64Array(3 * origins.length);
  forEachRun(runs, (start, end, piece) => {
    if (piece < 0) return;
    const [length, y] = [end - start, Math.floor(start / image.width)];
    areas[piece] += length;
    rows[piece] += length * y;
    columns[piece] += length * ((start + end - 1) / 2 - y * image.width);
    if (isContested[origins[piece]]) image.addColours(start, end, colourSums, 3 * piece);
  });
  const colours = origins.map((region, piece) => {
    const sums = isContested[region] ? colourSums.subarray(3 * piece) : image.colourSums.subarray(3 * region);
    return rgbToLab([sums[0] / areas[piece], sums[1] / areas[piece], sums[2] / areas[piece]]);
  });
  const toCentre = (total, piece) => (total * zoom) / areas[piece];
  return {
    areas: areas.map((area) => area * zoom ** 2),
    rows: rows.map(toCentre),
    columns: columns.map(toCentre),
    colours,
  };
}

// The table of how each label's marked pixels are shared among the pieces.
function markedShares(pieces, marks) {
  const marked = marks.slots.map(() => new Float64Array(pieces.origins.length));
  forEachOverlap(pieces.runs, marks.runs, (start, end, run, mark) => {
    const piece = pieces.runs.values[run];
    if (piece >= 0) marked[marks.slots.indexOf(marks.runs.values[mark])][piece] += end - start;
  });
  return marked.map((own) => scaled(own, 1 / Math.max(sum(own), 1)));
}

const scaled = (values, factor) => values.map((value) => value * factor);

// Makes each piece's entries add up to 1.
function normalised(table) {
  const totals = table[0].map((_, piece) => sum(table.map((own) => own[piece])));
  return table.map((own) => own.map((value, piece) => value / totals[piece]));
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
  const binOfPiece = new Uint32Array(colours.length);
  const axes = [];
  let binCount = 1;
  COLOUR_BIN.forEach((binWidth, axis) => {
    const values = unshaded.map((colour) => colour[axis]);
    const mean = sum(values) / values.length;
    const bins = values.map((value) => roundHalfEven((value - mean) / binWidth));
    const lowest = smallest(bins);
    bins.forEach((bin, piece) => (binOfPiece[piece] += (bin - lowest) * binCount));
    axes.push({ size: largest(bins) - lowest + 1, stride: binCount });
    binCount *= axes[axis].size;
  });
  const votes = shares.map((own) => {
    let density = new Float64Array(binCount);
    own.forEach((share, piece) => (density[binOfPiece[piece]] += share));
    for (const { size, stride } of axes) density = blurred(density, size, stride);
    return own.map((_, piece) => density[binOfPiece[piece]] + UNSEEN_COLOUR);
  });
  return normalised(votes);
}

// A label's claim fades with distance, and is stronger if its marks are widely scattered.
function reachOf({ rows, columns }, shares) {
  const variance = (own, places) =>
    sum(own.map((share, i) => share * places[i] ** 2)) - sum(own.map((share, i) => share * places[i])) ** 2;
  const scatters = shares.map((own) => Math.sqrt(Math.max(variance(own, rows) + variance(own, columns), 0)));
  return shares.map((own, label) => {
    const squared = new Float64Array(own.length).fill(Infinity);
    for (let marked = 0; marked < own.length; marked++) {
      if (!own[marked]) continue;
      for (let piece = 0; piece < own.length; piece++) {
        const down = rows[piece] - rows[marked];
        const across = columns[piece] - columns[marked];
        squared[piece] = Math.min(squared[piece], down * down + across * across);
      }
    }
    const claim = (Math.max(scatters[label], LEAST_SCATTER * largest(scatters)) + NEAR) ** SCATTER_POWER;
    return squared.map((each) => claim / (Math.sqrt(each) + NEAR) ** DISTANCE_POWER);
  });
}

const pullOf = (share) => (share > 0 ? MARK_PULL : 0);

// Which pieces show each label's colours. A label with few marks borrows the pieces that borders alone give it.
function colourShares(shares, areas, borders, crossing) {
  const borrowed = shares.map((own) => Math.exp(-own.filter(Boolean).length / FEW_PIECES));
  if (largest(borrowed) < 0.02) return shares;
  const chances = walk(borders, crossing, [...shares.map((own) => own.map(pullOf)), scaled(areas, GIVING_UP)]);
  return shares.map((own, label) => {
    const likely = areas.map((area, piece) => area * chances[label][piece] ** 2);
    const total = Math.max(sum(likely), 1e-30);
    return own.map((share, piece) => (1 - borrowed[label]) * share + (borrowed[label] * likely[piece]) / total);
  });
}

// The table of each label's chance on each piece, or null if no mark lies on a piece.
function spread(image, pieces, marks) {
  const shares = markedShares(pieces, marks);
  if (!shares.some((own) => own.some(Boolean))) return null;
  const zoom = Math.sqrt(WORKING_PIXELS / (image.width * image.height));
  const survey = surveyPieces(image, pieces, zoom);
  const { borders } = pieces;

  const crossing = borders.map(({ first, second, length, strength, level }) => {
    const colourStep = Math.hypot(...survey.colours[first].map((value, axis) => value - survey.colours[second][axis]));
    return length * zoom * Math.exp(-STRENGTH_COST * strength - LEVEL_COST * level - COLOUR_COST * colourStep);
  });
  const votes = colourVotes(survey.colours, colourShares(shares, survey.areas, borders, crossing));
  const reach = reachOf(survey, shares);
  const prior = normalised(votes.map((own, label) => own.map((vote, piece) => vote * reach[label][piece])));
  borders.forEach(({ first, second }, border) => {
    crossing[border] *= Math.exp((-PRIOR_COST * sum(prior.map((own) => Math.abs(own[first] - own[second])))) / 2);
  });

  const stopping = survey.areas.map((area, piece) => {
    const lead = (votes.length * largest(votes.map((own) => own[piece])) - 1) / (votes.length - 1);
    return STOPPING * (lead ** 2 + LEAST_CERTAINTY) * area;
  });
  return walk(
    borders,
    crossing,
    prior.map((own, label) => own.map((each, piece) => stopping[piece] * each + pullOf(shares[label][piece]))),
  );
}
