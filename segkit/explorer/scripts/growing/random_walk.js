// A random walk over a graph, solved exactly, as in regions/random_walk.py.
//
// Nodes are taken out one by one, each passing its borders and its ways of stopping on to its neighbours. This is
// Gaussian elimination. Taking the node with the fewest neighbours first keeps the graph sparse.
"use strict";

// Gives nodes in order of their number of neighbours, which changes as others are taken out.
function* fewestNeighboursFirst(nodes) {
  const waiting = []; // by that number; an entry may be out of date
  let fewest = 0;
  const enter = (node) => {
    (waiting[node.neighbours.length] ??= []).push(node);
    fewest = Math.min(fewest, node.neighbours.length);
  };
  nodes.forEach(enter);
  while (fewest < waiting.length) {
    const node = waiting[fewest]?.pop();
    if (!node) fewest++;
    else if (!node.isOut && node.neighbours.length === fewest) {
      yield node;
      for (const neighbour of node.neighbours) enter(nodes[neighbour]);
    }
  }
}

// A walker that would have crossed from `other` to `node` now goes straight to wherever it would have gone next.
// `places` is scratch space, all -1.
function passOn(node, other, share, places) {
  const { neighbours, weights } = other;
  const lost = neighbours.indexOf(node.index);
  neighbours[lost] = neighbours.at(-1);
  weights[lost] = weights.at(-1);
  neighbours.pop();
  weights.pop();
  for (let i = 0; i < neighbours.length; i++) places[neighbours[i]] = i;
  for (let i = 0; i < node.neighbours.length; i++) {
    const next = node.neighbours[i];
    if (places[next] >= 0) weights[places[next]] += share * node.weights[i];
    else if (next !== other.index) {
      neighbours.push(next);
      weights.push(share * node.weights[i]);
    }
  }
  for (let i = 0; i < neighbours.length; i++) places[neighbours[i]] = -1;
}

// `crossing` has a weight for each of the `borders`. `stopping` and the probabilities have an array of nodes for each label.
function walk(borders, crossing, stopping) {
  const nodes = Array.from(stopping[0], (_, index) => ({
    index,
    neighbours: [],
    weights: [],
    leaving: NaN,
    isOut: false,
  }));
  borders.forEach(({ first, second }, border) => {
    nodes[first].neighbours.push(second);
    nodes[second].neighbours.push(first);
    nodes[first].weights.push(crossing[border]);
    nodes[second].weights.push(crossing[border]);
  });
  const probabilities = stopping.map((own) => Float64Array.from(own));
  const places = new Int32Array(nodes.length).fill(-1);
  const order = [];
  for (const node of fewestNeighboursFirst(nodes)) {
    node.isOut = true;
    node.leaving = sum(node.weights) + sum(probabilities.map((own) => own[node.index])) + 1e-30;
    order.push(node);
    node.neighbours.forEach((neighbour, i) => {
      const share = node.weights[i] / node.leaving;
      passOn(node, nodes[neighbour], share, places);
      for (const own of probabilities) own[neighbour] += share * own[node.index];
    });
  }
  for (const { index, neighbours, weights, leaving } of order.reverse()) {
    for (const own of probabilities) {
      for (let i = 0; i < neighbours.length; i++) own[index] += weights[i] * own[neighbours[i]];
      own[index] /= leaving;
    }
  }
  return probabilities;
}
