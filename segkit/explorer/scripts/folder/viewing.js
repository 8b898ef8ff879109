// How the image is shown, and the overview of a slide. Neither changes any result.
"use strict";

class Viewing {
  shownLook = JSON.stringify({ band: 0, brightness: 0, contrast: 0 }); // as the page came
  isFetching = false;

  constructor(app, folder) {
    Object.assign(this, { app, folder });
    const { channels, slide, error } = app.data.folder;
    const options = Object.entries(channels).map(([band, name]) => new Option(name, band));
    byId("band").append(new Option("All channels", 0), ...options);
    byId("band").hidden = !options.length;
    for (const [id, value] of Object.entries(this.look)) {
      byId(id).value = value;
      byId(id).oninput = () => {
        app.settings[id] = Number(byId(id).value);
        attempt(() => this.follow());
      };
    }
    if (!error) attempt(() => this.follow());
    byId("show-overview").hidden = !slide;
    byId("show-overview").onclick = () => this.showOverview();
    byId("slide").onclick = (event) => this.goWhereClicked(event);
  }

  // As the server takes it. It goes on from one image to the next, which may lack the channel.
  get look() {
    const { band = 0, brightness = 0, contrast = 0 } = this.app.settings;
    return { band: band in this.app.data.folder.channels ? band : 0, brightness, contrast };
  }

  // The server draws it, since it has all of a deep image's bits. One request is open at a time.
  async follow() {
    const { stage } = this.app;
    if (this.isFetching) return;
    this.isFetching = true;
    try {
      while (this.shownLook !== JSON.stringify(this.look)) {
        const { look } = this;
        stage.panels[0].photo = await Photo.unpack(
          await askJson("GET", "photo", { image: this.folder.image, ...look }),
        );
        this.shownLook = JSON.stringify(look);
        stage.redraw();
      }
    } finally {
      this.isFetching = false;
    }
  }

  showOverview() {
    const { image, slide } = this.app.data.folder;
    const [height, width] = slide.shape;
    const statuses = { ...this.folder.state?.statuses, [this.folder.image]: "" };
    const squares = Object.keys(statuses).filter(
      (name) => name.startsWith(`${image}@`) && statuses[name] !== "predicted",
    );
    const frames = squares.map((name) => {
      const [top, left, bottom, right] = name.slice(image.length + 1).split(",");
      const frame = element("i", { ariaCurrent: name === this.folder.image ? "true" : null });
      const shares = { top: top / height, left: left / width, bottom: 1 - bottom / height, right: 1 - right / width };
      for (const [side, share] of Object.entries(shares)) frame.style[side] = `${100 * share}%`;
      frame.dataset.status = statuses[name];
      return frame;
    });
    const picture = byId("slide").querySelector("img");
    picture.src = `overview?${new URLSearchParams({ image })}`;
    byId("slide").replaceChildren(picture, ...frames);
    byId("overview").showModal();
  }

  goWhereClicked({ clientX, clientY }) {
    const { image, slide } = this.app.data.folder;
    const [[height, width], box] = [slide.shape, byId("slide").getBoundingClientRect()];
    const row = Math.floor(((clientY - box.top) / box.height) * height);
    const column = Math.floor(((clientX - box.left) / box.width) * width);
    this.folder.goTo(image, { row, column });
  }
}
