// The page as `segkit label` serves it. One loop saves the work and asks for news, so no two requests cross.
"use strict";

const [BUSY_PAUSE, IDLE_PAUSE] = [100, 700]; // milliseconds between rounds of that loop

// The model's prediction takes the place of growing, so only what the user did is saved and learned.
const NO_GROWING = { settled: async () => {} };
const SAME_WITHOUT_GROWING = { brush: "stroke", unmark: "eraser" };
const FOLDER_HINTS = {
  stroke: "Draw inside each class, background too, never over its edge. Add strokes where the prediction is wrong.",
  eraser: "Make pixels unlabelled. Accept leaves out the parts of a prediction that you erase.",
};

class FolderActions extends Actions {
  save() {
    say("Your work is saved as you go, beside the image.");
  }

  async open(name, bytes) {
    const { data, work } = this.app;
    const layers = await readLayers(this.app, name, bytes);
    work.edit(`opening ${name}`, () => replaceLayers(work, layers), AFRESH);
    const isError = isOfAnotherImage(layers.file.note, data);
    say(`Opened ${name}${isError ? ", but it was made for another image" : ""}. Undo takes it back.`, { isError });
  }
}

class Folder {
  turn = Promise.resolve(); // the last request in line
  state = null; // as the server last told it
  trouble = null; // the error, while rounds fail
  wake = () => {};

  constructor(app) {
    this.app = app;
    this.image = app.data.folder.image;
    app.work.folderScheme = schemeOfFolder(app.data.folder.classes);
    for (const [tool, hint] of Object.entries(FOLDER_HINTS)) TOOLS[tool].hint = hint;
  }

  async start() {
    this.panel = new FolderPanel(this.app, this);
    this.file = new MaskFile(this.app, () => {
      this.showSaving();
      this.wake();
    });
    await this.file.start();
    await this.inTurn(() => this.round());
    this.keepUp();
    addEventListener("focus", () => this.wake());
  }

  inTurn(action) {
    return (this.turn = this.turn.then(action, action));
  }

  async keepUp() {
    for (;;) {
      const isBusy = !this.trouble && (this.state?.isBusy || this.file.saved.isBehind);
      await Promise.race([pause(isBusy ? BUSY_PAUSE : IDLE_PAUSE), new Promise((resolve) => (this.wake = resolve))]);
      await this.inTurn(() => this.round());
    }
  }

  async round() {
    const { work } = this.app;
    try {
      let failure = null;
      if (this.file.saved.isBehind && !work.draft) await this.file.save().catch((error) => (failure = error));
      const state = (this.state = await askJson("GET", "state", { image: this.image }));
      this.takeClasses(state.classes);
      // If only the answer to a save was lost, the new file is this page's own, and the next save will find that.
      const hasFailed = failure && !(failure instanceof Conflict);
      if (state.revision !== this.file.saved.revision && !hasFailed) await this.file.catchUp();
      if (state.prediction !== (work.prediction?.number ?? null) && !work.draft) {
        work.prediction = state.prediction === null ? null : await Prediction.fetch(work, this.image);
        work.announce();
        this.panel.listClasses();
      }
      this.panel.show(state);
      if (hasFailed) throw failure;
      if (this.trouble) say("");
      this.trouble = null;
    } catch (error) {
      this.trouble = error;
      complain(error);
    }
    this.showSaving();
  }

  showSaving() {
    const { isBehind } = this.file.saved;
    const hasFailed = isBehind && Boolean(this.trouble);
    FolderPanel.write("saved", hasFailed ? "Not saved" : isBehind ? "Saving…" : "Saved", hasFailed);
  }

  takeClasses(classes) {
    const [{ work }, scheme] = [this.app, schemeOfFolder(classes)];
    if (isSameScheme(scheme, work.scheme)) return;
    work.folderScheme = scheme;
    work.announce("scheme");
  }

  async changeClass(method, query) {
    this.takeClasses(await askJson(method, "class", query));
    this.wake();
  }

  // Once the work is saved.
  request(...request) {
    return this.inTurn(async () => {
      await this.round();
      await attempt(() => ask(...request));
      await this.round();
    });
  }

  async goTo(image) {
    await this.inTurn(() => this.round());
    if (!(this.trouble instanceof NoServer)) location.search = new URLSearchParams({ image });
  }
}
