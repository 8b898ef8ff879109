// A served folder's controls: the strip of images, and those for the model and for running it on all.
"use strict";

class FolderPanel {
  links = new Map(); // by image
  leastCertain = null;

  constructor(app, folder) {
    this.app = app;
    const { work, data } = app;
    for (const image of data.folder.images) this.links.set(image, this.makeLink(image, folder));
    byId("strip").append(...this.links.values());
    this.links.get(data.folder.image).setAttribute("aria-current", "page");
    this.links.get(data.folder.image).scrollIntoView({ block: "center", inline: "center" });
    scrollTo(0, 0);
    byId("damage").textContent = data.folder.error ?? "";
    document.body.classList.toggle("damaged", Boolean(data.folder.error));
    document.body.classList.toggle("with-clicks", data.folder.hasClicks);

    byId("show-prediction").onchange = byId("show-doubt").onchange = () => work.announce();
    byId("accept").onclick = () =>
      attempt(() =>
        say(
          folder.corrector.accept({ withObjects: folder.isCounting })
            ? "Accepted. Any tool corrects it, and Undo takes it back."
            : "Nothing is left to accept.",
        ),
      );
    byId("next-image").onclick = () => folder.goOn(1);
    byId("least-certain").onclick = () => folder.goTo(this.leastCertain);
    byId("classify").onclick = () =>
      folder.onceSaved(() => ask("POST", "batch").then(() => (folder.results.isAwaited = true)));
    byId("cancel").onclick = () => folder.cancelBatch();
    byId("discard").onclick = () => attempt(() => folder.discard());
    // Thumbnails that have not loaded yet still have the old token in their addresses.
    addEventListener("reconnected", () => {
      for (const image of byId("strip").querySelectorAll("img")) image.src = image.getAttribute("src");
    });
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
    const { prediction, isCounting } = this.app.folder;
    for (const [image, link] of this.links) {
      const status = statuses[image] ?? "";
      if (link.dataset.status !== status) link.dataset.status = link.querySelector(".status").textContent = status;
    }
    // In the space for four lines, the doubt matters more than how the model was chosen.
    const doubted = isCounting
      ? `This image is unlike what the model knows, so look closely. ${model}`
      : `${model} This image is unlike them: paint some of it.`;
    FolderPanel.write("model", prediction?.isUnfamiliar && !isBusy ? doubted : model);
    byId("accept").disabled = !prediction;
    byId("least-certain").disabled = !(this.leastCertain = leastCertain);
    byId("least-certain").title = leastCertain ?? "";
    FolderPanel.write("classify", `${isCounting ? "Count" : "Classify"} ${counted(this.links.size, "image")}`);
    const hasModel = isCounting || prediction || Object.values(statuses).includes("predicted");
    byId("classify").disabled = !hasModel || Boolean(batch?.isRunning);
    byId("cancel").hidden = byId("progress").hidden = !batch?.isRunning;
    if (batch) Object.assign(byId("progress"), { max: batch.total, value: batch.done });
    FolderPanel.write("outcome", batch?.outcome ?? "", Boolean(batch?.hasFailed));
  }
}
