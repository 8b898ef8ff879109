// Keeps the grown layer up to date with the strokes. The worker takes one job at a time, and always the newest strokes.
"use strict";

class Grower {
  waiting = []; // the promises of the jobs that were sent, oldest first
  isStale = false;
  running = null;
  failure = null;

  constructor(work, description, onFailure) {
    Object.assign(this, { work, onFailure });
    const sources = Array.from(document.querySelectorAll("script[data-worker]"), (script) => script.textContent);
    this.worker = new Worker(URL.createObjectURL(new Blob(sources, { type: "text/javascript" })));
    this.worker.onmessage = ({ data: grown }) => this.waiting.shift().resolve(grown);
    this.worker.onerror = ({ message }) => {
      this.failure = new Refusal(`Strokes cannot be grown here (${message}). Save them, and run segkit grow.`);
      for (const { reject } of this.waiting.splice(0)) reject(this.failure);
    };
    this.worker.postMessage(
      description,
      description.tiles.map((tile) => tile.bitmap),
    );
    work.addEventListener("strokes", () => this.refresh());
  }

  // The mask that these strokes grow into. It is empty until two classes have some.
  async grow(strokes) {
    const runs = runsOf(strokes, this.work.width);
    const slots = [...new Set(runs.values)].sort((a, b) => a - b);
    if (slots.length < 2) return new Uint8Array(strokes.length);
    if (this.failure) throw this.failure;
    this.worker.postMessage({ runs, slots });
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  refresh() {
    this.isStale = true;
    this.running ??= this.catchUp();
  }

  async catchUp() {
    while (this.isStale) {
      this.isStale = false;
      const grown = await this.grow(this.work.strokes).catch((error) => {
        this.onFailure(error);
        return new Uint8Array(this.work.strokes.length);
      });
      this.work.setGrown(grown);
    }
    this.running = null;
  }

  async settled() {
    while (this.running) await this.running;
  }
}
