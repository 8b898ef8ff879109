// Fitting a border inside a region, pixel by pixel, as in methods/strokes/flooding.py.
"use strict";

const EDGE_COST = 0.25;
const [DOUBTFUL, STARTING] = [1, 2]; // a pixel's state; all others are settled

// A binary heap that gives the cheapest pixel first, and of equals the earliest.
class PixelQueue {
  costs = [];
  pixels = [];

  comesBefore(place, cost, pixel) {
    return this.costs[place] < cost || (this.costs[place] === cost && this.pixels[place] < pixel);
  }

  put(place, cost, pixel) {
    this.costs[place] = cost;
    this.pixels[place] = pixel;
  }

  add(cost, pixel) {
    let place = this.pixels.length;
    for (let parent; place && !this.comesBefore((parent = (place - 1) >> 1), cost, pixel); place = parent) {
      this.put(place, this.costs[parent], this.pixels[parent]);
    }
    this.put(place, cost, pixel);
  }

  removeFirst() {
    const cost = this.costs.pop();
    const pixel = this.pixels.pop();
    const count = this.pixels.length;
    let place = 0;
    for (let child; (child = 2 * place + 1) < count; place = child) {
      if (child + 1 < count && this.comesBefore(child + 1, this.costs[child], this.pixels[child])) child++;
      if (!this.comesBefore(child, cost, pixel)) break;
      this.put(place, this.costs[child], this.pixels[child]);
    }
    if (count) this.put(place, cost, pixel);
  }
}

// Marks and queues the settled pixels that touch a doubtful one, even at a corner.
function queueStarts({ width, height }, doubtful, states) {
  const queue = new PixelQueue();
  forEachRun(doubtful, (start, end) => {
    const y = Math.floor(start / width);
    const [left, right] = [Math.max(start - y * width - 1, 0), Math.min(end - y * width + 1, width)];
    for (let row = Math.max(y - 1, 0); row < Math.min(y + 2, height); row++) {
      for (let pixel = row * width + left; pixel < row * width + right; pixel++) {
        if (states[pixel]) continue;
        states[pixel] = STARTING;
        queue.add(0, pixel);
      }
    }
  });
  return queue;
}

// Gives each pixel of the `doubtful` runs the class of the settled pixel that it reaches most cheaply, by Dijkstra's
// algorithm. No path leaves its region.
function refit(image, slots, doubtful) {
  const { width, height, regionAt, colours } = image;
  const states = fillRuns(new Uint8Array(slots.length), doubtful);
  const cheapest = (image.scratch ??= new Float32Array(slots.length));
  forEachRun(doubtful, (start, end) => cheapest.fill(Infinity, start, end));
  const queue = queueStarts(image, doubtful, states);
  while (queue.pixels.length) {
    const cost = queue.costs[0];
    const pixel = queue.pixels[0];
    queue.removeFirst();
    if (!states[pixel]) continue;
    states[pixel] = 0;
    const y = Math.floor(pixel / width);
    const x = pixel - y * width;
    for (let row = Math.max(y - 1, 0); row < Math.min(y + 2, height); row++) {
      for (let column = Math.max(x - 1, 0); column < Math.min(x + 2, width); column++) {
        const next = row * width + column;
        if (states[next] !== DOUBTFUL || regionAt[next] !== regionAt[pixel]) continue;
        let step = row === y || column === x ? 1 : Math.SQRT2;
        for (let channel = 0; channel < 3; channel++) {
          const change = colours[4 * next + channel] - colours[4 * pixel + channel];
          step += EDGE_COST * change * change;
        }
        if (cost + step >= cheapest[next]) continue;
        cheapest[next] = cost + step;
        slots[next] = slots[pixel];
        queue.add(cost + step, next);
      }
    }
  }
}
