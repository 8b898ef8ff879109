// The controls above the pictures: the tool, the brush's size, the view, the cut and the zoom.
"use strict";

const ZOOM_STEP = 1.5;

// Whole numbers from 1 to `most`: at first each one, and then steps of this ratio.
function stopsUpTo(most, ratio, step = 1) {
  const stops = [];
  for (let stop = 1; stop < most; stop += step * Math.max(1, Math.round((stop * (ratio - 1)) / step))) stops.push(stop);
  return [...stops, most];
}

// A round brush about a pixel has an odd width.
const nearestOdd = (number) => 2 * Math.floor(number / 2) + 1;

class Toolbar {
  constructor(app) {
    this.app = app;
    const { settings, stage, work } = app;
    this.counts = stopsUpTo(Math.max(1, ...stage.panels.map((panel) => panel.tree.regionCount)), 1.03);
    this.sizes = stopsUpTo(nearestOdd(Math.max(work.width, work.height, 64) / 4), 1.25, 2);
    byId("slider").max = this.counts.length - 1;
    byId("count").max = this.counts.at(-1);
    byId("size").max = this.sizes.length - 1;
    if (stage.panels.length === 1) {
      Object.assign(byId("view").querySelector("[value=differences]"), {
        disabled: true,
        text: "Differences (two --metric)",
      });
    }
    this.views = [...byId("view").options].filter((option) => !option.disabled).map((option) => option.value);
    this.listen();
    this.setTool(settings.tool);
    this.setView(settings.view);
    this.setCount(settings.count);
    this.setSize(settings.size);
    byId("tint").value = settings.tint;
  }

  listen() {
    const { viewport } = this.app.stage;
    const count = byId("count");
    byId("tools").onchange = (event) => this.setTool(event.target.value);
    byId("view").onchange = () => this.setView(byId("view").value);
    byId("size").oninput = () => this.setSize(this.sizes[byId("size").value]);
    byId("tint").oninput = () => this.set({ tint: byId("tint").valueAsNumber });
    byId("slider").oninput = () => this.setCount(this.counts[byId("slider").value]);
    count.oninput = () =>
      Number.isFinite(count.valueAsNumber) && this.setCount(count.valueAsNumber, { isTyping: true });
    count.onchange = () => this.setCount(this.app.settings.count);
    byId("zoom-in").onclick = () => this.zoom(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoom(1 / ZOOM_STEP);
    byId("zoom-fit").onclick = () => viewport.fit();
    byId("zoom-actual").onclick = () => this.zoomToActual();
    byId("message").onclick = () => getSelection().isCollapsed && say(""); // on a phone it covers part of the page
    byId("help-button").onclick = () => byId("help").showModal();
  }

  set(change) {
    Object.assign(this.app.settings, change);
    this.app.stage.redraw();
  }

  setTool(wanted) {
    const tool = this.app.folder?.toolFor(wanted) ?? (TOOLS[wanted] ? wanted : "stroke");
    this.set({ tool });
    byId("tools").querySelector(`[value=${tool}]`).checked = true;
    const { finerDetail } = this.app.data;
    const more = { region: finerDetail && ` For things too small to select, run again with --detail ${finerDetail}.` };
    const hint = ([name, { hint }]) =>
      element("span", { textContent: hint + (more[name] ?? ""), className: name === tool ? "current" : "" });
    byId("hint").replaceChildren(...Object.entries(TOOLS).map(hint));
    document.body.dataset.tool = tool;
  }

  setView(view) {
    this.set({ view: this.views.includes(view) ? view : this.views[0] });
    byId("view").value = this.app.settings.view;
  }

  nextView() {
    this.setView(this.views[this.views.indexOf(this.app.settings.view) + 1]);
  }

  setSize(wanted) {
    const size = this.sizes.find((each) => each >= wanted) ?? this.sizes.at(-1);
    this.set({ size });
    byId("size").value = this.sizes.indexOf(size);
    byId("size").setAttribute("aria-valuetext", counted(size, "pixel"));
    byId("size-text").textContent = `${size} px`;
  }

  stepSize(steps) {
    this.setSize(this.sizes[clamp(this.sizes.indexOf(this.app.settings.size) + steps, 0, this.sizes.length - 1)]);
  }

  setCount(wanted, { isTyping = false } = {}) {
    const count = clamp(Math.round(wanted), 1, this.counts.at(-1));
    this.set({ count });
    if (!isTyping) byId("count").value = count;
    byId("slider").value = this.counts.findIndex((stop) => stop >= count);
    byId("slider").setAttribute("aria-valuetext", counted(count, "segment"));
    for (const panel of this.app.stage.panels) panel.cutAt(count);
  }

  // About the cursor, if there is one.
  zoom(factor) {
    const { stage } = this.app;
    stage.viewport.zoom(factor, stage.cursor ? stage.placeOf(stage.cursor) : undefined);
  }

  zoomToActual() {
    const { viewport, cursor } = this.app.stage;
    viewport.show(cursor ?? viewport.centre, 1);
  }
}
