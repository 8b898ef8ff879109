// Puts the page together, and brings back what the browser kept.
"use strict";

// The page's parts, which each control is given.
const app = {};
const STROKES_ACROSS = 120; // the brush starts at this share of the image's longer side

// In a served folder, the tool and the class go on from one image to the next.
function earlierSettings() {
  const { imageKey, folderKey, folder } = app.data;
  return { ...readSetting(`settings-${imageKey}`)?.settings, ...(folder && readSetting(`tools-${folderKey}`)) };
}

async function startGrower(photo, { regionCount, runs, colourSums }) {
  const { width, height, borders, constants } = app.data;
  const graph = {
    pairs: await unpack(borders.pairs, Uint32Array),
    strengths: await unpack(borders.strengths, Float64Array),
    levels: await unpack(borders.levels, Float64Array),
  };
  const tiles = await photo.fullSizeTiles();
  return new Grower(
    app.work,
    { width, height, regionCount, runs, colourSums, borders: graph, constants, tiles },
    complain,
  );
}

async function buildParts() {
  const data = (app.data = JSON.parse(byId("data").textContent));
  byId("data").remove();
  const { width, height } = data;
  CommandLine.isWindows = data.isWindows;
  const [photo, ...trees] = await Promise.all([Photo.unpack(data.photo), ...data.panels.map(Hierarchy.unpack)]);
  data.photo = null;
  const hasComeToPaint = data.folder || (Object.keys(data.names).length && !data.earlier);
  const usual = {
    tool: hasComeToPaint ? "stroke" : "region",
    view: data.folder ? "photo" : "boundaries",
    count: data.start,
    size: Math.max(width, height) / STROKES_ACROSS,
    tint: 30,
    slot: 1,
  };
  app.settings = { ...usual, ...earlierSettings() };
  app.work = new Work(width, height, ClassList.startingScheme(data));
  if (data.folder) app.folder = new Folder(app);
  app.grower = data.folder ? NO_GROWING : await startGrower(photo, trees[0]);
  const panels = data.panels.map(({ name, command }, i) => new Panel(name, command, trees[i], photo));
  app.stage = new (data.folder ? FolderStage : Stage)(panels, app);
  app.toolbar = new Toolbar(app);
  app.classList = new (data.folder ? FolderClassList : ClassList)(app);
  app.nextCommands = new NextCommands(app);
  app.actions = new (data.folder ? FolderActions : Actions)(app);
}

// The tool, the cut and the zoom.
function keepSettings() {
  const { data, settings, stage } = app;
  const key = `settings-${data.imageKey}`;
  const { zoom } = readSetting(key) ?? {};
  app.classList.choose(earlierSettings().slot);
  stage.layOut();
  if (zoom) stage.viewport.show(zoom.centre, zoom.scale);
  const write = () => {
    const { isFitted, centre, view } = stage.viewport;
    writeSetting(key, { settings, zoom: isFitted ? null : { centre, scale: view.scale } });
    if (data.folder) writeSetting(`tools-${data.folderKey}`, { ...settings, count: undefined });
  };
  addEventListener("pagehide", write);
  document.addEventListener("visibilitychange", write);
}

// A class that the user has not renamed takes its new name, unless it has pixels, whose meaning that could change.
function takeNames(wanted, formerNames) {
  const { work } = app;
  const isGiven = ({ value, name }) => name === (formerNames[value] ?? STARTING_NAMES[value]);
  const isEmpty = ({ slot }) => EDITED_LAYERS.every((layer) => !work[layer].includes(slot));
  const isInTheWay = (each) =>
    wanted.some(({ value, name }) => (value === each.value) !== (name === each.name)) && isGiven(each) && isEmpty(each);
  const kept = work.scheme.classes.filter((each) => !isInTheWay(each));
  const scheme = withOtherClasses(withClasses(work.scheme, kept), wanted);
  work.edit("taking the new classes", () => (work.scheme = scheme), kept.length < work.scheme.classes.length && AFRESH);
  const clashes = wanted.filter(({ value, name }) => namesOf(work.scheme)[value] !== name);
  if (!clashes.length) return;
  const listed = clashes.map(({ value, name }) => `${value}=${name}`).join(", ");
  say(`Your earlier work is back with its own classes, and not ${listed}. Make them agree before you save.`, {
    isError: true,
  });
}

// What the page's file asks to start from is applied once, over any work that the browser kept.
async function applyGiven(given, applied) {
  const { data, work, actions } = app;
  if (applied && applied.names !== given.names) {
    takeNames(classesNamed(data.names), JSON.parse(applied.names));
  }
  if (given.mask && applied?.mask !== given.mask) {
    await attempt(() => actions.open(data.earlier.name, fromBase64(data.earlier.png), false, data.earlier));
  }
}

async function keepWork() {
  const { data, work } = app;
  const warn = () =>
    say("This browser is not keeping your work. Save it before you leave or reload.", { isError: true });
  const history = (app.history = new StoredHistory(data.imageKey, warn));
  const given = { names: JSON.stringify(data.names), mask: data.earlier?.key };
  await history.open();
  const stored = await history.readIfNewer();
  if (stored) work.restore(stored);
  if (stored?.position) say("Your earlier work on this image is back. Clear starts afresh.");
  work.addEventListener("history", () => {
    if (history.hasFailed) warn();
    history.write(work, given);
  });
  await applyGiven(given, stored?.given);

  // Another tab may have worked on this image meanwhile, or named the folder's classes.
  const catchUp = async () => {
    const newer = await history.readIfNewer();
    if (newer) work.restore(newer);
    else if (!work.edits.length && !work.draft && !isSameScheme(work.scheme, ClassList.startingScheme(data))) {
      work.restore({ edits: [], position: 0, scheme: ClassList.startingScheme(data) });
    }
  };
  addEventListener("focus", catchUp);
  addEventListener("pageshow", catchUp);
  addEventListener("beforeunload", (event) => history.hasFailed && work.position && event.preventDefault());
}

async function start() {
  await buildParts();
  await (app.folder ? app.folder.start() : keepWork());
  keepSettings();
  app.folder?.arrive();
  app.keyboard = new Keyboard(app);
  for (const panel of app.stage.panels) new PanelPointer(app, panel);
  document.body.dataset.ready = "true";
}

start().catch((error) => {
  byId("hint").textContent =
    `This page could not start (${error.message}). It needs a current browser, and memory for the whole image.`;
  throw error;
});
