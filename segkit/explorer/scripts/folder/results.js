// The results of the whole folder: a row for each image, the objects' sizes, the tables, and the commands.
"use strict";

const OBJECT_ON_SCREEN = 120; // how wide an object from the histogram is shown, in the page's pixels

const percent = (share) => `${(100 * share).toFixed(1)}%`;

class ResultsView {
  isAwaited = false; // this tab has pressed the button

  constructor(app, folder) {
    Object.assign(this, { app, folder });
    this.commands = ["Train", "Run"].map((purpose) => new CommandLine(purpose));
    byId("repeat").append(...this.commands.map((line) => line.element));
    byId("show-results").onclick = () => attempt(() => this.open());
  }

  show({ results, batch }) {
    const isRunning = Boolean(batch?.isRunning);
    byId("show-results").disabled = !results || isRunning;
    byId("repeat").hidden = byId("check").hidden = !results;
    this.commands.forEach((line, index) => line.show(results?.commands.at(index - this.commands.length)));
    const outdated = isRunning ? 0 : results?.outdated;
    FolderPanel.write("outdated", outdated ? `The results of ${counted(outdated, "image")} are out of date.` : "");
    if (!this.isAwaited || isRunning) return;
    this.isAwaited = false;
    if (results && !outdated) attempt(() => this.open());
  }

  async open() {
    const results = await askJson("GET", "results");
    const download = (name) =>
      element("a", { href: `table?${new URLSearchParams({ name })}`, download: name, textContent: name });
    byId("tables").replaceChildren("Download", ...results.tables.map(download));
    const total = sum(Object.values(results.rows).map((row) => row.count));
    const outdated = results.outdated.length
      ? " Shaded rows are out of date, or not done: press the button again."
      : "";
    byId("results-note").textContent =
      `${counted(total, "object")} in ${counted(Object.keys(results.rows).length, "image")}. ` +
      `${results.output} has the label images and overlays.${outdated}`;
    this.listImages(results);
    this.drawHistogram(results);
    byId("results").showModal();
  }

  // A link that saves the work first.
  linkTo(image, more, ...children) {
    const link = element("a", { href: `?${new URLSearchParams({ image, ...more })}` });
    link.onclick = (event) => {
      event.preventDefault();
      this.folder.goTo(image, more);
    };
    link.append(...children);
    return link;
  }

  listImages({ rows, unit, outdated, errors }) {
    const classes = [...new Set(Object.values(rows).flatMap((row) => Object.keys(row.classes)))];
    const line = (tag, cells, className = "") => {
      const row = element("tr", { className });
      for (const cell of cells) row.appendChild(element(tag)).append(cell);
      return row;
    };
    const stale = new Set(outdated);
    const ofImage = (image) => {
      const row = Object.hasOwn(rows, image) ? rows[image] : null;
      const areas = classes.map((name) => row?.classes[name]);
      const note = this.folder.state.statuses[image] === "accepted" ? "checked" : "";
      const cells = [
        this.linkTo(image, {}, image),
        row ? whole(row.count) : "",
        row?.median ? rounded(row.median) : "",
        ...areas.map((own) => (own ? `${rounded(own.area)} (${percent(own.share)})` : "")),
        errors[image] ?? (row ? (stale.has(image) ? "out of date" : note) : "not done"),
      ];
      return line("td", cells, stale.has(image) ? "outdated" : "");
    };
    const areaHeads = ["Median", ...classes].map((name) => `${name}, ${areaUnit(unit)}`);
    const heads = ["Image", "Objects", ...areaHeads, ""];
    byId("rows").replaceChildren(line("th", heads), ...this.app.data.folder.images.map(ofImage));
  }

  drawHistogram({ edges, counts, unit }) {
    const describe = (bar) =>
      `${counted(counts[bar], "object")} of ${rounded(edges[bar])} to ${rounded(edges[bar + 1])} ${areaUnit(unit)}`;
    const bars = counts.map((count, bar) => {
      const button = element("button", { title: describe(bar), ariaLabel: describe(bar), disabled: !count });
      button.style.setProperty("--height", count ? `max(2px, ${(100 * count) / largest(counts)}%)` : "0");
      button.onclick = () => {
        for (const each of bars) each.ariaPressed = String(each === button);
        attempt(() => this.showBehind(bar, counts[bar], describe(bar), unit));
      };
      return button;
    });
    const ticks = counts.length ? edges.filter((_, at) => at % (counts.length / 4) === 0) : [];
    byId("histogram-title").textContent = `Objects by area, in ${areaUnit(unit)} on a logarithmic scale`;
    byId("histogram").replaceChildren(...bars);
    byId("axis").replaceChildren(...ticks.map((edge) => element("span", { textContent: rounded(edge) })));
    byId("bar-note").textContent = counts.length ? "Click a bar to see its objects." : "There are no objects.";
    byId("gallery").replaceChildren();
  }

  async showBehind(bar, count, description, unit) {
    const objects = await askJson("GET", "bar", { bar });
    const some = objects.length < count ? `, of which ${objects.length} are shown` : "";
    byId("bar-note").textContent = `${description}${some}. Click one to go to it.`;
    const pictureOf = ({ image, label, box, area }) => {
      const [top, left, bottom, right] = box;
      const title = `${image}, object ${label}: ${rounded(area)} ${areaUnit(unit)}`;
      const src = `object?${new URLSearchParams({ image, label, box, ...this.folder.viewing.look })}`;
      const scale = Math.min(OBJECT_ON_SCREEN / Math.max(bottom - top, right - left), 8);
      const middle = { row: (top + bottom) >> 1, column: (left + right) >> 1, scale };
      return this.linkTo(image, middle, element("img", { src, title, alt: title }));
    };
    byId("gallery").replaceChildren(...objects.map(pictureOf));
  }
}
