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
    const { marks, note } = await readMarks(this.app, work, name, bytes);
    work.edit(`opening ${name}`, () => replaceLayers(work, layersOfMarks(marks)), AFRESH);
    const isError = isOfAnotherImage(note, data);
    say(`Opened ${name}${isError ? ", but it was made for another image" : ""}. Undo takes it back.`, { isError });
  }
}

class Folder {
  turn = Promise.resolve(); // the last request in line
  state = null; // as the server last told it
  trouble = null; // the error, while rounds fail
  refused = []; // the changes to one image that the server would not take
  notice = ""; // for the end of the round
  wake = () => {};

  constructor(app) {
    this.app = app;
    this.image = app.data.folder.image;
    app.work.folderScheme = schemeOfFolder(app.data.folder.classes);
    for (const [tool, hint] of Object.entries(FOLDER_HINTS)) TOOLS[tool].hint = hint;
  }

  async start() {
    this.panel = new FolderPanel(this.app, this);
    this.outbox = new Outbox(this.app.data.folderKey);
    this.file = new MaskFile(this.app, this.outbox, () => {
      this.showSaving();
      this.wake();
    });
    await this.outbox.open();
    await this.file.start();
    addEventListener("reconnected", () => {
      // The new server numbers its classes and its predictions afresh.
      this.file.known = this.app.work.prediction = null;
      this.app.work.announce();
    });
    addEventListener("beforeunload", (event) => this.outbox.isAtRisk && event.preventDefault());
    await this.inTurn(() => this.round());
    this.keepUp();
    addEventListener("focus", () => this.wake());
  }

  inTurn(action) {
    return (this.turn = this.turn.then(action, action));
  }

  async keepUp() {
    for (;;) {
      const isBusy = !this.trouble && (this.state?.isBusy || !this.outbox.isEmpty);
      await Promise.race([pause(isBusy ? BUSY_PAUSE : IDLE_PAUSE), new Promise((resolve) => (this.wake = resolve))]);
      await this.inTurn(() => this.round());
    }
  }

  // It goes on after a refusal, so that one image does not hold up the others, and returns the first.
  async saveAll() {
    const byTarget = new Map();
    for (const change of await this.outbox.list()) {
      byTarget.set(targetName(change), [...(byTarget.get(targetName(change)) ?? []), change]);
    }
    let refusal = null;
    for (const changes of byTarget.values()) {
      try {
        if (this.file.isTargetOf(changes[0])) await this.file.save(changes);
        else await saveChanges(this.app, changes, await fetchLabels(this.app, changes[0]));
        this.state.isBusy = true; // the model has something to learn
        await this.outbox.remove(changes);
      } catch (error) {
        if (error instanceof NoServer) throw error;
        if (error instanceof Conflict) continue; // the next round starts from the newer file
        refusal ??= { changes, error: new Refusal(`Your work on ${changes[0].image} is not saved: ${error.message}`) };
      }
    }
    return refusal;
  }

  async exchange() {
    this.state = await askJson("GET", "state", { image: this.image });
    this.takeClasses(this.state.classes);
    const refusal = await this.saveAll();
    this.refused = refusal?.changes ?? [];
    await this.file.follow().catch((error) => Promise.reject(refusal?.error ?? error));
    return refusal?.error ?? null;
  }

  async round() {
    const { work } = this.app;
    if (work.draft) return; // saving would make the stroke stutter
    const hadTrouble = Boolean(this.trouble);
    try {
      const refusal = await this.outbox.alone(() => this.exchange());
      if (this.state.prediction !== (work.prediction?.number ?? null) && !work.draft) {
        work.prediction = this.state.prediction === null ? null : await Prediction.fetch(work, this.image);
        work.announce();
        this.panel.listClasses();
      }
      this.panel.show(this.state);
      this.trouble = refusal;
    } catch (error) {
      this.trouble = error;
    }
    await this.outbox.count().catch((error) => (this.trouble ??= error));
    if (this.trouble && this.outbox.isAtRisk) {
      say(`Keep this tab open: the browser cannot store your work. ${this.trouble.message}`, { isError: true });
    } else if (this.trouble) complain(this.trouble);
    else if (hadTrouble || this.notice) {
      say(this.notice);
      this.notice = "";
    }
    this.showSaving();
  }

  notify(text) {
    this.notice = text;
  }

  // It speaks for all the folder's images and tabs.
  showSaving() {
    const isBehind = !this.outbox.isEmpty;
    const hasFailed = isBehind && Boolean(this.trouble);
    FolderPanel.write("saved", hasFailed ? "Not saved" : isBehind ? "Saving…" : "Saved", hasFailed);
    byId("discard").hidden = !this.refused.length;
  }

  // For work that can never be saved, as when its image is gone.
  async discard() {
    const { refused } = this;
    if (!confirm(`Discard the unsaved work on ${refused[0].image}? This cannot be undone.`)) return;
    await this.inTurn(() => this.outbox.alone(() => this.outbox.remove(refused)));
    this.file.followed = null;
    this.wake();
  }

  takeClasses(classes) {
    const [{ work }, scheme] = [this.app, schemeOfFolder(classes)];
    if (isSameScheme(scheme, work.scheme)) return;
    work.folderScheme = scheme;
    work.announce("scheme");
  }

  // The class is added if the folder has none of this name, and has had none.
  async slotNamed(name) {
    const known = this.app.work.scheme.classes.find((each) => each.name === name);
    if (known) return known.slot;
    const { value, classes } = await askJson("POST", "class", { name });
    this.takeClasses(classes);
    return value;
  }

  // Work is saved first, since a class that is painted must not be removed.
  changeClass(method, query) {
    return this.inTurn(async () => {
      await this.round();
      this.takeClasses(await askJson(method, "class", query));
      this.wake();
    });
  }

  // Only once all the work is on the disk. Otherwise the round says what is in the way.
  classify(query) {
    return this.inTurn(async () => {
      await this.round();
      while (!this.trouble && !this.outbox.isEmpty) await pause(BUSY_PAUSE).then(() => this.round());
      if (!this.outbox.isEmpty) return;
      await attempt(() => ask("POST", "batch", query));
      await this.round();
    });
  }

  async cancelBatch() {
    await attempt(() => ask("DELETE", "batch"));
    this.wake();
  }

  async goTo(image) {
    await this.inTurn(() => this.round());
    if (!(this.trouble instanceof NoServer)) location.search = new URLSearchParams({ image });
  }
}
