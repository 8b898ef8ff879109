// A served folder's controls: the strip of images, and those for the model and for classifying.
"use strict";

class FolderPanel {
  links = new Map(); // by image
  leastCertain = null;
  background = null; // its name, once the user has chosen one

  constructor(app, folder) {
    this.app = app;
    const { work, data } = app;
    for (const image of data.folder.images) this.links.set(image, this.makeLink(image, folder));
    byId("strip").append(...this.links.values());
    this.links.get(data.folder.image).setAttribute("aria-current", "page");
    this.links.get(data.folder.image).scrollIntoView({ block: "center", inline: "center" });
    scrollTo(0, 0);
    this.commands = ["To repeat it, train", "and classify"].map((purpose) => new CommandLine(purpose));
    byId("repeat").append(...this.commands.map((line) => line.element));
    byId("classify").textContent = `Classify ${counted(this.links.size, "image")}`;

    byId("show-prediction").onchange = byId("show-doubt").onchange = () => work.announce();
    byId("accept").onclick = () =>
      say(
        work.prediction.accept()
          ? "Accepted. Any tool corrects it, and Undo takes it back."
          : "Nothing is left to accept.",
      );
    byId("least-certain").onclick = () => folder.goTo(this.leastCertain);
    byId("classify").onclick = () =>
      folder.classify({ split: byId("split").checked, background: byId("no-objects").value });
    byId("no-objects").onchange = () => (this.background = byId("no-objects").value);
    work.addEventListener("scheme", () => this.listClasses());
    this.listClasses();
    byId("cancel").onclick = () => folder.cancelBatch();
    byId("discard").onclick = () => attempt(() => folder.discard());
    // Thumbnails that have not loaded yet still have the old token in their addresses.
    addEventListener("reconnected", () => {
      for (const image of byId("strip").querySelectorAll("img")) image.src = image.getAttribute("src");
    });
  }

  // The class without objects is at first the one that is called background, or else the commonest here.
  listClasses() {
    const { scheme, prediction } = this.app.work;
    const names = scheme.classes.map(({ name }) => name);
    const areas = prediction && areasIn(prediction.indices).subarray(1);
    const commonest = prediction?.names[areas.indexOf(largest(areas))];
    const chosen = this.background ?? names.find((name) => /^background$/i.test(name)) ?? commonest;
    const options = names.map((name) => new Option(name, name, false, name === chosen));
    byId("no-objects").replaceChildren(...options);
  }

  makeLink(image, folder) {
    const [link, query] = [fromTemplate("thumbnail"), new URLSearchParams({ image })];
    Object.assign(link, { href: `?${query}`, title: image });
    link.querySelector("img").src = `thumbnail?${query}`;
    link.querySelector(".name").textContent = image;
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for another tab
      event.preventDefault();
      folder.goTo(image);
    };
    return link;
  }

  static write(id, text, isError = false) {
    if (byId(id).textContent !== text) byId(id).textContent = text; // or a screen reader would say it again
    byId(id).classList.toggle("error", isError);
  }

  show({ statuses, model, leastCertain, batch, isBusy }) {
    const { prediction } = this.app.work;
    for (const [image, link] of this.links) {
      const status = statuses[image] ?? "";
      if (link.dataset.status !== status) link.dataset.status = link.querySelector(".status").textContent = status;
    }
    const unfamiliar = prediction?.isUnfamiliar ? " This image is unlike them: paint some of it." : "";
    FolderPanel.write("model", isBusy ? model : model + unfamiliar);
    byId("accept").disabled = !prediction;
    byId("least-certain").disabled = !(this.leastCertain = leastCertain);
    byId("least-certain").title = leastCertain ?? "";
    byId("classify").disabled = !prediction || Boolean(batch?.isRunning);
    byId("cancel").hidden = byId("progress").hidden = !batch?.isRunning;
    if (batch) Object.assign(byId("progress"), { max: batch.total, value: batch.done });
    FolderPanel.write("outcome", batch?.outcome ?? "", Boolean(batch?.hasFailed));
    this.commands.forEach((line, index) => line.show(batch?.commands[index]));
  }
}
