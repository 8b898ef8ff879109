// The last step: checking a random sample, point by point for areas and image by image for counts.
"use strict";

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// An interval after each answer, from left to right. An end that is null is infinite.
function drawInterval(name, intervals, format) {
  const [low, estimate, high] = intervals.at(-1);
  const range = high === null ? "with no interval yet" : `from ${format(low)} to ${format(high)}`;
  const figure = element("div", { className: "interval", textContent: `${name}: ${format(estimate)}, ${range}` });
  if (high === null) return figure;
  // The first few are so wide that they would leave no room for the rest.
  const reach = 2.5 * (high - low) || 1;
  const [bottom, top] = [Math.max(estimate - reach, 0), estimate + reach];
  const line = (end) =>
    intervals.map((each, at) => [at, clamp((top - (each[end] ?? Infinity)) / (top - bottom), 0, 1)].join());
  const chart = shape("svg", { viewBox: `0 0 ${intervals.length - 1 || 1} 1`, preserveAspectRatio: "none" });
  chart.append(
    shape("polygon", { points: [...line(0), ...line(2).reverse()].join(" ") }),
    shape("polyline", { points: line(1).join(" ") }),
  );
  figure.append(chart);
  return figure;
}

// One of the server's checks, and the `box` that shows its intervals.
class Check {
  state = null;

  constructor(kind, box, format, onChange) {
    Object.assign(this, { kind, box, format, onChange });
    box.querySelector(".back").onclick = () => attempt(() => this.answer(undefined));
    box.querySelector(".again").onclick = () =>
      confirm("Start a new check? A copy of this one is kept in the output's .segkit-replaced.") &&
      attempt(() => this.request("POST"));
  }

  async request(method, query = {}, body = undefined) {
    this.state = await askJson(method, "check", { kind: this.kind, ...query }, body);
    if (!this.state) return;
    const { history, doubt } = this.state;
    const ofName = (name) => history.map((intervals) => intervals[name]).filter(Boolean);
    const figures = Object.keys(history.at(-1) ?? {}).map((name) => drawInterval(name, ofName(name), this.format));
    this.box.querySelector(".intervals").replaceChildren(...figures);
    this.box.querySelector(".doubt").textContent = doubt ?? "";
    this.box.querySelector(".back").disabled = !history.length;
    this.onChange(this.state);
  }

  async open() {
    await this.request("GET");
    if (!this.state) await this.request("POST");
  }

  // Undefined takes the last answer back.
  async answer(value) {
    try {
      await this.request("PUT", { answered: this.state.history.length }, JSON.stringify(value));
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      await this.request("GET");
    }
  }
}

class Checking {
  isPointShown = false; // a key that comes sooner was meant for the last one

  constructor(app, folder) {
    Object.assign(this, { app, folder, key: `checking-${app.data.folderKey}` });
    this.areas = new Check("areas", byId("points"), percent, (state) => this.showPoint(state));
    this.counts = new Check("counts", byId("count-check"), rounded, (state) => this.showPlace(state));
    byId("check-areas").onclick = () =>
      folder.onceSaved(() => this.areas.open().then(() => byId("points").showModal()));
    byId("check-counts").onclick = () => folder.onceSaved(() => this.counts.open()).then(() => this.goToNext());
    byId("counted").onclick = () => attempt(() => this.countHere());
    byId("pause-check").onclick = () => this.showPlace(null);
    byId("point").firstChild.onload = () => (this.isPointShown = true);
    addEventListener("keydown", (event) => byId("points").open && this.press(event));
    const wasChecking = readSetting(this.key);
    this.showPlace(null);
    if (wasChecking) attempt(() => this.counts.request("GET"));
  }

  // Areas

  showPoint({ history, question }) {
    this.isPointShown = false;
    byId("points-title").textContent = question
      ? `Point ${history.length + 1}: what is at the dot in the ring?`
      : "No point is left to name";
    byId("point").hidden = byId("answers").hidden = !question;
    if (!question) return;
    byId("point").firstChild.src = `point?${new URLSearchParams({ ...question, ...this.folder.viewing.look })}`;
    const button = (key, name) => {
      const made = element("button", { textContent: `${key} ${name ?? "Cannot tell"}`, value: key });
      made.onclick = () => this.name(name);
      return made;
    };
    const buttons = this.app.work.scheme.classes.map(({ name }, at) => button(at < 9 ? at + 1 : "", name));
    byId("answers").replaceChildren(...buttons, button(0, null));
  }

  async name(name) {
    if (!this.isPointShown) return;
    this.isPointShown = false;
    try {
      await this.areas.answer(name);
    } catch (error) {
      byId("points").close(); // it would hide the message
      complain(error);
    }
  }

  press({ key, repeat }) {
    const button = key === "Backspace" ? ".back" : /^\d$/.test(key) && `#answers [value="${key}"]`;
    if (button && !repeat) byId("points").querySelector(button)?.click();
  }

  // Counts

  showPlace(state) {
    writeSetting(this.key, Boolean(state));
    const isHere = state?.question?.place === this.folder.image;
    byId("count-check").hidden = !state;
    byId("counted").hidden = !isHere;
    byId("check-counts").hidden = isHere || Boolean(state && !state.question);
    byId("check-counts").textContent = state ? "Go to the next one to check" : "Check counts";
    const atSides = this.app.data.folder.slide ? " Objects that the top or the left side cuts count next door." : "";
    byId("check-note").textContent = !state
      ? "A model's results are biased. A small random check corrects them, and gives a 95% interval."
      : `${whole(state.history.length)} checked.${isHere ? ` Correct every object here.${atSides}` : ""}`;
  }

  goToNext() {
    const place = this.counts.state?.question?.place;
    if (place && place !== this.folder.image) this.folder.goTo(place);
  }

  // In a slide, an object that a side cuts must count in only one square.
  countHere() {
    const { folder, work, data } = this.app;
    folder.corrector.accept();
    const [top, left] = data.folder.slide?.square ?? [0, 0];
    const nextDoor = new Set();
    forEachRun(folder.objects.runs, (start, end, object) => {
      if ((top && start < work.width) || (left && start % work.width === 0)) nextDoor.add(object);
    });
    const count = folder.objects.count - nextDoor.size;
    return folder.onceSaved(() => this.counts.answer(count)).then(() => this.goToNext());
  }
}
