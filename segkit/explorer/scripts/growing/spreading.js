// Spreading labels over the nodes. This follows methods/strokes/spreading.py, whose constants `c` come with the page.
"use strict";

function certaintyOf(votes) {
  const lead = (node) => (votes.length * largest(votes.map((own) => own[node])) - 1) / (votes.length - 1);
  return votes[0].map((_, node) => lead(node) ** 2);
}

function byPlace(cues, c, label) {
  const reach = Math.max(cues.scatters[label], c.least_scatter * largest(cues.scatters)) + c.least_reach;
  return cues.distances[label].map((distance, node) => {
    const flooded = c.flood_power * Math.log(cues.floodLevels[label][node] + c.low_level);
    const power = c.scatter_power + c.edge_power * Math.exp(-cues.depths[node] / c.edge_width);
    const remoteness = c.distance_power * Math.log1p(distance / c.near) + (c.overreach_cost * distance) / reach;
    return power * Math.log(reach) - remoteness - flooded;
  });
}

function priorOf(cues, c, certainty) {
  const clarity = sum(certainty.map((each, node) => each * cues.areas[node])) / sum(cues.areas);
  const logits = cues.shares.map((shares, label) => {
    if (!shares.some(Boolean)) return shares.map(() => -Infinity);
    const byLooks = cues.colourVotes[label].map((vote) => c.colour_power * Math.log(vote));
    return byPlace(cues, c, label).map((logit, node) => byLooks[node] + (1 - clarity ** c.clarity_power) * logit);
  });
  const highest = cues.areas.map((_, node) => largest(logits.map((own) => own[node])));
  return normalised(logits.map((own) => own.map((logit, node) => Math.exp(logit - highest[node]))));
}

// The table of each label's probability on each node.
function spread(cues, c) {
  const certainty = certaintyOf(cues.colourVotes);
  const prior = priorOf(cues, c, certainty);
  const crossing = cues.borders.map(({ first, second, strength, level }, border) => {
    const priorStep = sum(prior.map((own) => Math.abs(own[first] - own[second]))) / 2;
    const steps = c.colour_cost * cues.colourSteps[border] + c.prior_cost * priorStep;
    return cues.lengths[border] * Math.exp(-c.strength_cost * strength - c.level_cost * level - steps);
  });
  const stopping = cues.areas.map((area, node) => c.stopping * (certainty[node] + c.least_certainty) * area);
  return walk(
    cues.borders,
    crossing,
    prior.map((own, label) => own.map((each, node) => stopping[node] * each + pullOf(cues.shares[label][node]))),
  );
}
