// The page as `segkit label` serves it. One loop saves the work and asks for news, so no two requests cross.
"use strict";

const [BUSY_PAUSE, IDLE_PAUSE] = [100, 700]; // milliseconds between rounds of that loop

// The model's prediction takes the place of growing, so only what the user did is saved and learned.
const NO_GROWING = { settled: async () => {} };

class Folder {
  turn = Promise.resolve(); // the last request in line
  state = null; // as the server last told it
  trouble = null; // the error, while rounds fail
  refused = []; // the changes to one image that the server would not take
  notice = ""; // for the end of the round
  newSettings = {}; // until the server has them
  wake = () => {};

  constructor(app) {
    this.app = app;
    this.image = app.data.folder.place;
    this.savedSettings = app.data.folder.settings;
    this.isCounting = Boolean(this.savedSettings.count); // the page loads afresh when that changes
    this.corrector = new Corrector(app);
    this.selection = new Selection(app, this.corrector);
    app.work.folderScheme = schemeOfFolder(app.data.folder.classes);
    for (const [name, tool] of Object.entries(FOLDER_TOOLS)) TOOLS[name] = { ...TOOLS[name], ...tool };
    for (const name of Object.keys(SAME_WITHOUT_GROWING)) TOOLS[name].hint = "";
  }

  // Those of labelling/settings.py.
  get settings() {
    return { ...this.savedSettings, ...this.newSettings };
  }

  // Just after a change between counting and painting, the server may still have the other's.
  get prediction() {
    const { prediction } = this.app.work;
    return prediction && this.isCounting === !prediction.names.length ? prediction : null;
  }

  // The slot of the class that has no objects.
  get background() {
    const { work } = this.app;
    const named = work.scheme.classes.find((each) => each.name === this.state?.background);
    return (work.classIn(this.settings.background) ?? named)?.slot;
  }

  findObjects = rememberLast(() => new ShownObjects(this));
  lastObjects = null;

  // They do not follow a stroke until it ends, which would make it stutter.
  get objects() {
    const { work } = this.app;
    return (this.lastObjects = (work.draft && this.lastObjects) || this.findObjects(work.revision));
  }

  // The nearest one that the page has now.
  toolFor(wanted) {
    const tool = SAME_WITHOUT_GROWING[wanted] ?? wanted;
    if (!TOOLS[tool] || (tool === "select" && !this.app.data.folder.hasClicks)) return "move";
    return this.isCounting && TOOLS[tool].mark ? "move" : tool;
  }

  // What a key does, if it is one that only this page has.
  actionOf(key) {
    const tool = Object.keys(FOLDER_TOOLS).find((name) => FOLDER_TOOLS[name].key === key);
    if (tool) return () => this.app.toolbar.setTool(tool);
    return {
      x: () => attempt(() => this.selection.step()),
      PageDown: () => this.goOn(1),
      PageUp: () => this.goOn(-1),
    }[key];
  }

  async start() {
    this.panel = new FolderPanel(this.app, this);
    this.measuring = new Measuring(this.app, this);
    this.viewing = new Viewing(this.app, this);
    this.results = new ResultsView(this.app, this);
    this.checking = new Checking(this.app, this);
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

  // Once the page has its size, it goes to where its address points.
  arrive() {
    const { stage, data } = this.app;
    const query = new URLSearchParams(location.search);
    const [top, left] = data.folder.slide?.square ?? [0, 0];
    if (query.has("scale")) {
      const point = { x: query.get("column") - left, y: query.get("row") - top };
      stage.viewport.show(point, Number(query.get("scale")));
      stage.moveCursor(point);
    }
    if (data.folder.slide && query.get("image") !== this.image && !query.has("row")) this.viewing.showOverview();
    history.replaceState(null, "", `?${new URLSearchParams({ image: this.image })}`);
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
    this.takeSettings(this.state);
    const refusal = await this.saveAll();
    this.refused = refusal?.changes ?? [];
    if (Boolean(this.state.settings.count) !== this.isCounting) {
      location.reload();
      await pause(10 * IDLE_PAUSE); // so that it is not asked for again
    }
    if (this.app.data.folder.error) return refusal?.error ?? null;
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
      }
      this.panel.show(this.state);
      this.results.show(this.state);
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

  showSettings = rememberLast(() => {
    document.body.dataset.finds = this.isCounting ? "objects" : "classes";
    this.app.toolbar.setTool(this.app.settings.tool);
    this.app.work.announce();
  });

  takeSettings({ settings, background, pixelSize }) {
    this.savedSettings = settings;
    this.showSettings(JSON.stringify([this.settings, background, pixelSize]));
  }

  // The page follows at once, and goes back if the server refuses.
  changeSettings(changes) {
    const newSettings = (this.newSettings = { ...this.newSettings, ...changes });
    this.showSettings(newSettings);
    return this.inTurn(async () => {
      await attempt(() => ask("PUT", "settings", {}, JSON.stringify(changes)).then(() => say("")));
      if (this.newSettings === newSettings) this.newSettings = {};
      await this.round();
      this.showSettings(null);
    });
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
  onceSaved(action) {
    return this.inTurn(async () => {
      await this.round();
      while (!this.trouble && !this.outbox.isEmpty) await pause(BUSY_PAUSE).then(() => this.round());
      if (!this.outbox.isEmpty) return;
      await attempt(action);
      await this.round();
    });
  }

  async cancelBatch() {
    await attempt(() => ask("DELETE", "batch"));
    this.wake();
  }

  // `more` may give the `row` and the `column` to go to, and the `scale` to see them at.
  async goTo(image, more = {}) {
    await this.inTurn(() => this.round());
    if (!(this.trouble instanceof NoServer)) location.assign(`?${new URLSearchParams({ image, ...more })}`);
  }

  goOn(step) {
    const { image, images } = this.app.data.folder;
    return this.goTo(images.at((images.indexOf(image) + step) % images.length));
  }
}
