"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const slider = document.getElementById("slider");
const countBox = document.getElementById("count");
const whole = (number) => number.toLocaleString("en");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const panels = [];
const stops = [];
let count = 1;

async function unpackRuns(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Uint32Array(await new Response(stream).arrayBuffer());
  return { lengths: values.subarray(0, values.length / 2), labels: values.subarray(values.length / 2) };
}

// The full-size region under the centre of each displayed pixel.
function sampleRuns(runs, width, height) {
  const regions = new Uint32Array(width * height);
  for (let y = 0, run = 0, end = runs.lengths[0]; y < height; y++) {
    const row = Math.floor(((y + 0.5) * data.height) / height) * data.width;
    for (let x = 0; x < width; x++) {
      const pixel = row + Math.floor(((x + 0.5) * data.width) / width);
      while (pixel >= end) end += runs.lengths[++run];
      regions[y * width + x] = runs.labels[run];
    }
  }
  return regions;
}

// Union by size without path compression remembers the step at which any two regions joined.
class History {
  constructor({ regions, joins, levels }) {
    this.parent = Uint32Array.from({ length: regions + 1 }, (_, region) => region);
    this.linkedAt = new Float64Array(regions + 1).fill(Infinity);
    const size = new Uint32Array(regions + 1).fill(1);
    for (let step = 0; step < levels.length; step++) {
      let [a, b] = [this.root(joins[2 * step], step), this.root(joins[2 * step + 1], step)];
      if (size[a] < size[b]) [a, b] = [b, a];
      [this.parent[b], this.linkedAt[b]] = [a, step];
      size[a] += size[b];
    }
  }

  root(region, steps) {
    while (this.linkedAt[region] < steps) region = this.parent[region];
    return region;
  }

  joinedAt(a, b) {
    let step = -1;
    while (a !== b && step < Infinity) {
      if (this.linkedAt[a] > this.linkedAt[b]) [a, b] = [b, a];
      [a, step] = [this.parent[a], this.linkedAt[a]];
    }
    return step;
  }
}

class Panel {
  constructor(tree, runs, photo) {
    Object.assign(this, { tree, runs, photo, history: new History(tree) });
    const { width, height } = photo;
    this.element = document.getElementById("panel").content.firstElementChild.cloneNode(true);
    this.canvas = Object.assign(this.part("canvas"), { width, height });
    this.canvas.setAttribute("aria-label", `Segments under ${tree.name}`);
    this.part(".stage").style.maxWidth = `${(72 * width) / height}vh`;
    this.regionAt = sampleRuns(runs, width, height);
    this.selected = new Uint8Array(tree.regions + 1);
    this.cursor = null;
    // Each border pixel, with the step at which its border goes.
    this.borders = [];
    this.regionAt.forEach((region, at) => {
      const right = (at + 1) % width ? this.regionAt[at + 1] : region;
      const below = this.regionAt[at + width] ?? region;
      const step = Math.max(this.history.joinedAt(region, right), this.history.joinedAt(region, below));
      if (step >= 0) this.borders.push([at, step]);
    });
    this.listen();
    document.getElementById("panels").append(this.element);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  // As in Python: make merges in order, then number the segments in reading order.
  cut(wanted) {
    const { regions, levels, areas, colourSums, name, command } = this.tree;
    this.steps = clamp(regions - wanted, 0, levels.length);
    const segments = regions - this.steps;
    const numbers = new Map([[0, 0]]);
    this.segmentOf = new Uint32Array(regions + 1);
    this.areas = new Float64Array(segments + 1);
    const sums = new Float64Array(3 * (segments + 1));
    for (let region = 1; region <= regions; region++) {
      const root = this.history.root(region, this.steps);
      if (!numbers.has(root)) numbers.set(root, numbers.size);
      const segment = (this.segmentOf[region] = numbers.get(root));
      this.areas[segment] += areas[region - 1];
      for (let channel = 0; channel < 3; channel++) sums[3 * segment + channel] += colourSums[3 * (region - 1) + channel];
    }
    this.colours = Uint8ClampedArray.from(sums, (sum, i) => sum / this.areas[Math.floor(i / 3)]);
    this.part("figcaption").textContent = `${name}: ${whole(segments)} segment${segments === 1 ? "" : "s"}`;
    this.part("code").textContent = command ? `${command} --segments ${Math.max(segments, 1)}` : data.noCommand;
    this.draw();
    this.describe();
  }

  draw() {
    const view = document.querySelector("[name=view]:checked").value;
    const { width, height } = this.photo;
    const picture = new ImageData(this.photo.data.slice(), width, height);
    const [pixels, { regionAt, segmentOf, colours, selected }] = [picture.data, this];
    for (let at = 0; at < regionAt.length; at++) {
      const region = regionAt[at];
      if (view === "boundaries" && region && !selected[region]) continue;
      for (let channel = 0, i = 4 * at; channel < 3; channel++, i++) {
        if (view === "means") pixels[i] = colours[3 * segmentOf[region] + channel];
        else if (view === "contours") pixels[i] = 255;
        else if (!region) pixels[i] /= 3;
        if (selected[region]) pixels[i] = 0.45 * pixels[i] + 70 * channel;
      }
    }
    for (const [at, step] of view === "means" ? [] : this.borders) {
      const inCut = step >= this.steps;
      if (view === "boundaries" && inCut) pixels.set([255, 235, 0], 4 * at);
      if (view !== "contours") continue;
      const darkness = (this.tree.levels[step] ?? 1) / (inCut ? 1 : 2);
      for (let i = 4 * at; i < 4 * at + 3; i++) pixels[i] *= 1 - darkness;
    }
    this.canvas.getContext("2d").putImageData(picture, 0, 0);
    const area = this.tree.areas.reduce((sum, each, i) => sum + each * selected[i + 1], 0);
    this.part(".selected").textContent = area ? `${whole(area)} pixels selected` : "";
    this.part(".save").disabled = this.part(".clear").disabled = !area;
  }

  segmentAtCursor() {
    return this.cursor ? this.segmentOf[this.regionAt[this.cursor.y * this.photo.width + this.cursor.x]] : 0;
  }

  describe() {
    const segment = this.segmentAtCursor();
    const colour = this.colours.subarray(3 * segment, 3 * segment + 3).join(", ");
    const nothing = this.cursor ? "Masked out" : "Point at a region to see its area and colour";
    this.part(".swatch").style.background = `rgb(${colour})`;
    this.part(".swatch").style.display = segment ? "" : "none";
    this.part(".region").textContent = segment ? `Segment ${segment}: ${whole(this.areas[segment])} pixels, RGB ${colour}` : nothing;
  }

  moveCursor(x, y) {
    const { width, height } = this.photo;
    this.cursor = { x: clamp(Math.floor(x), 0, width - 1), y: clamp(Math.floor(y), 0, height - 1) };
    this.part(".cursor").style.left = `${(100 * (this.cursor.x + 0.5)) / width}%`;
    this.part(".cursor").style.top = `${(100 * (this.cursor.y + 0.5)) / height}%`;
    this.describe();
  }

  // The selection is kept in the finest regions, so it survives a change of cut.
  toggle() {
    const segment = this.segmentAtCursor();
    const members = [...this.segmentOf.keys()].filter((region) => segment && this.segmentOf[region] === segment);
    const value = members.every((region) => this.selected[region]) ? 0 : 1;
    for (const region of members) this.selected[region] = value;
    this.draw();
  }

  clear() {
    this.selected.fill(0);
    this.draw();
  }

  saveMask() {
    const canvas = Object.assign(document.createElement("canvas"), { width: data.width, height: data.height });
    const mask = new ImageData(data.width, data.height);
    const words = new Uint32Array(mask.data.buffer);
    const [black, white] = new Uint32Array(Uint8Array.of(0, 0, 0, 255, 255, 255, 255, 255).buffer);
    let at = 0;
    this.runs.lengths.forEach((length, run) => words.fill(this.selected[this.runs.labels[run]] ? white : black, at, (at += length)));
    canvas.getContext("2d").putImageData(mask, 0, 0);
    canvas.toBlob((blob) => {
      if (!blob) this.part(".selected").textContent = "This browser cannot make a picture this large";
      else Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: `${data.stem}_mask.png` }).click();
    }, "image/png");
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const stride = Math.ceil(Math.max(this.photo.width, this.photo.height) / (event.shiftKey ? 15 : 150));
    const move = (right, down) => () => this.moveCursor(this.cursor.x + right * stride, this.cursor.y + down * stride);
    const action = {
      ArrowLeft: move(-1, 0), ArrowRight: move(1, 0), ArrowUp: move(0, -1), ArrowDown: move(0, 1),
      Enter: () => this.toggle(), " ": () => this.toggle(), Escape: () => this.clear(),
      "+": () => setCount(count + 1), "=": () => setCount(count + 1), "-": () => setCount(count - 1),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  listen() {
    const follow = (event) => {
      const box = this.canvas.getBoundingClientRect();
      this.moveCursor(((event.clientX - box.left) / box.width) * this.photo.width, ((event.clientY - box.top) / box.height) * this.photo.height);
    };
    this.canvas.addEventListener("pointermove", follow);
    this.canvas.addEventListener("click", (event) => {
      follow(event);
      this.toggle();
    });
    this.canvas.addEventListener("focus", () => this.cursor ?? this.moveCursor(this.photo.width / 2, this.photo.height / 2));
    this.canvas.addEventListener("keydown", (event) => this.onKey(event));
    this.part(".save").addEventListener("click", () => this.saveMask());
    this.part(".clear").addEventListener("click", () => this.clear());
  }
}

function setCount(wanted, { typing = false } = {}) {
  count = clamp(Math.round(wanted), 1, stops.at(-1));
  if (!typing) countBox.value = count;
  slider.value = stops.findIndex((stop) => stop >= count);
  slider.setAttribute("aria-valuetext", `${count} segments`);
  for (const panel of panels) panel.cut(count);
}

async function start() {
  const image = Object.assign(new Image(), { src: data.photo });
  await image.decode();
  const context = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height }).getContext("2d");
  context.drawImage(image, 0, 0);
  const photo = context.getImageData(0, 0, image.width, image.height);
  for (const tree of data.panels) panels.push(new Panel(tree, await unpackRuns(tree.runs), photo));
  // One stop per count at first, then steps of about 3%.
  const most = Math.max(1, ...data.panels.map((tree) => tree.regions));
  for (let stop = 1; stop < most; stop = Math.max(stop + 1, Math.round(stop * 1.03))) stops.push(stop);
  stops.push(most);
  slider.max = stops.length - 1;
  countBox.max = most;
  slider.addEventListener("input", () => setCount(stops[slider.value]));
  countBox.addEventListener("input", () => countBox.value && setCount(countBox.valueAsNumber, { typing: true }));
  countBox.addEventListener("change", () => setCount(count));
  document.querySelector("fieldset").addEventListener("change", () => panels.forEach((panel) => panel.draw()));
  setCount(data.start);
  document.body.dataset.ready = "true";
}

start();
