// The controls of the folder's settings, and the unit that the page measures in.
"use strict";

const unitName = (unit) => (unit === "um" ? "µm" : unit);
const areaUnit = (unit) => (unit ? `${unitName(unit)}²` : "pixels");
const rounded = (number) =>
  number.toLocaleString("en", number >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

class Measuring {
  constructor(app, folder) {
    Object.assign(this, { app, folder });
    const { work, data } = app;
    const counters = data.folder.counters.map((name) => new Option(name));
    byId("finder").append(new Option("classes that I paint", ""), ...counters);
    const texts = { finder: "count", diameter: "diameter", "pixel-size": "pixel_size" };
    for (const [id, name] of Object.entries(texts))
      byId(id).onchange = () => folder.changeSettings({ [name]: byId(id).value.trim() || null });
    byId("no-objects").onchange = () => folder.changeSettings({ background: Number(byId("no-objects").value) });
    byId("split").onchange = () => folder.changeSettings({ split: byId("split").checked });
    byId("min-size").oninput = () =>
      folder.changeSettings({ min_size: Math.max(Math.round(byId("min-size").valueAsNumber) || 1, 1) });
    byId("start-again").onclick = () =>
      work.edit("dropping the corrections", () => work.fill("objects", 0, work.objects.length, UNCHECKED));
    work.addEventListener("scheme", () => this.listClasses());
    work.addEventListener("look", () => work.draft || this.show());
    this.listClasses();
  }

  listClasses() {
    byId("no-objects").replaceChildren(...this.app.work.scheme.classes.map(({ slot, name }) => new Option(name, slot)));
  }

  inUnits(pixels) {
    const size = this.folder.state?.pixelSize;
    const inPixels = counted(pixels, "pixel");
    return size ? `${rounded(pixels * size.width * size.height)} ${areaUnit(size.unit)} (${inPixels})` : inPixels;
  }

  describeUnits() {
    const { settings, state, objects } = this.folder;
    const size = state?.pixelSize;
    const source = settings.pixel_size ? "as given" : "by the file";
    const units = size
      ? `Areas are in ${areaUnit(size.unit)}: a pixel is ${rounded(size.width)} × ${rounded(size.height)} ${unitName(size.unit)}, ${source}.`
      : "Areas are in pixels: the file states no pixel size.";
    if (settings.min_size === 1) return units;
    return `${units} The minimum of ${this.inUnits(settings.min_size)} leaves out ${whole(objects.tooSmall)} here.`;
  }

  show() {
    const { settings, background } = this.folder;
    const values = {
      finder: settings.count,
      diameter: settings.diameter,
      "pixel-size": settings.pixel_size,
      "min-size": settings.min_size,
      "no-objects": background,
    };
    for (const [id, value] of Object.entries(values))
      if (!byId(id).matches("input:focus")) byId(id).value = value ?? "";
    byId("split").checked = settings.split;
    byId("start-again").disabled = this.app.work.objects[0] === UNCHECKED;
    FolderPanel.write("units", this.describeUnits());
  }
}
