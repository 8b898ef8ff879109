// The commands that the page shows, each with its purpose and a Copy button.
"use strict";

// A leading ~/ stays outside the quotes, so that the shell still expands it.
function quoted(word, isWindows) {
  if (isWindows) return /^[\w+=:./\\-]+$/.test(word) ? word : `"${word.replaceAll('"', '""')}"`;
  const [, home, rest] = word.match(/^(~\/|~$|)(.*)$/s);
  return home + (/^[\w@%+=:,./-]+$/.test(rest) || (home && !rest) ? rest : `'${rest.replaceAll("'", `'"'"'`)}'`);
}

class CommandLine {
  static isWindows = false;

  constructor(purpose) {
    this.element = fromTemplate("command");
    this.element.querySelector(".purpose").textContent = purpose;
    this.code = this.element.querySelector("code");
    this.button = this.element.querySelector(".copy");
    this.button.setAttribute("aria-label", `Copy: ${purpose}`);
    this.button.onclick = () => this.copy();
  }

  // With no words, it shows the excuse, or without one nothing at all.
  show(words, excuse) {
    const parts = words?.map((word) => quoted(word, CommandLine.isWindows)) ?? [excuse ?? ""];
    const text = parts.join(" ");
    // A flag has an element of its own, so that no line breaks at its hyphens.
    const shown = (part) => (part.startsWith("-") ? element("span", { textContent: part }) : part);
    if (this.code.title !== text) this.code.replaceChildren(...parts.flatMap((part) => [" ", shown(part)]).slice(1));
    this.code.title = text;
    this.button.hidden = !words;
    this.element.hidden = !text;
  }

  async copy() {
    getSelection().selectAllChildren(this.code);
    try {
      await navigator.clipboard.writeText(this.code.textContent);
    } catch {
      if (!document.execCommand("copy"))
        return say("This browser will not copy for a page. The command is selected: press Ctrl+C.");
    }
    say("Copied the command.");
  }
}

// What reads the saved files. `used` has the slots in the mask and in the strokes.
class NextCommands {
  constructor(app) {
    this.app = app;
    const { commands } = app.data;
    const unlike = commands?.growsAlike ? "" : " (the mask may differ from this page's)";
    const purposes = {
      explore: "Paint the next image, with the same classes",
      train: "Train a classifier on every painted image",
      classify: "Then classify the whole folder",
      space: "Or learn a colour distance from them",
      grow: `Grow the saved strokes${unlike}`,
      segment: "Segment only the class that was saved alone",
    };
    this.lines = Object.fromEntries(
      Object.entries(purposes).map(([name, purpose]) => [name, new CommandLine(purpose)]),
    );
    for (const [name, { element }] of Object.entries(this.lines)) element.id = `${name}-command`;
    byId("commands").append(...Object.values(this.lines).map((line) => line.element));
    if (!commands) {
      byId("folder-line").hidden = true;
      byId("folder-note").textContent =
        `This page was made from an array. To get the commands here, save the image as ${app.data.name} and run segkit explore on it.`;
    }
    this.folderKey = `folder-${app.data.folderKey}`;
    byId("folder").value = readSetting(this.folderKey) ?? commands?.maskFolder ?? "";
    byId("folder").oninput = () => {
      writeSetting(this.folderKey, byId("folder").value);
      this.update();
    };
    byId("background").onchange = () => this.setBackground(byId("background").checked);
  }

  get folder() {
    const folder = byId("folder").value.trim() || (this.app.data.commands?.maskFolder ?? ".");
    return folder.startsWith("-") ? `./${folder}` : folder;
  }

  setBackground(isClass) {
    const { work } = this.app;
    const name = ["background", "unlabelled", "0"].find((each) => fitsIn(work.scheme, { name: each }));
    work.edit(
      "the meaning of unlabelled pixels",
      () => (work.scheme = { ...work.scheme, zeroName: isClass ? name : null }),
    );
  }

  // Puts the command that reads this kind of file first.
  saved(kind, name) {
    if (kind === "cutout") this.cutoutName = name;
    this.update();
    const first = { strokes: "grow", cutout: "segment" }[kind];
    byId("commands").append(...Object.values(this.lines).map((line) => line.element));
    if (first) byId("commands").prepend(this.lines[first].element);
  }

  update(used = this.used) {
    this.used = used;
    const { data, work } = this.app;
    const { commands } = data;
    const isZeroClass = (byId("background").checked = Boolean(work.scheme.zeroName));
    byId("one-class-note").hidden = isZeroClass || used.mask.length !== 1;
    if (!commands) return Object.values(this.lines).forEach((line) => line.show(null));

    const nameFlags = (isWanted) =>
      work.scheme.classes.filter(isWanted).flatMap(({ value, name }) => ["--name", `${value}=${name}`]);
    const zeroFlags = work.scheme.zeroName ? ["--name", `0=${work.scheme.zeroName}`] : [];
    const inFolder = (name) => (this.folder === "." ? `./${name}` : `${this.folder.replace(/[/\\]$/, "")}/${name}`);
    const dataSet = [commands.imageFolder, "--ground-truth", this.folder, ...(isZeroClass ? [] : ["--ignore", "0"])];
    const unnoted = namesFitNote(work.scheme) ? [] : nameFlags(({ slot }) => used.mask.includes(slot));
    const seeds = [
      "--seeds",
      inFolder(SAVED_KINDS.strokes.name(this.app)),
      ...nameFlags(({ slot }) => used.strokes.includes(slot)),
    ];
    const words = {
      explore: commands.nextImage && [
        "explore",
        commands.nextImage,
        ...zeroFlags,
        ...nameFlags(() => true),
        ...commands.featureFlags,
        ...commands.readingFlags,
      ],
      train: [
        "train-classes",
        ...dataSet,
        ...unnoted,
        ...commands.featureFlags,
        ...commands.readingFlags,
        "-o",
        "classes.npz",
      ],
      classify: [
        "classify",
        commands.imageFolder,
        "--model",
        "classes.npz",
        ...commands.readingFlags,
        "-o",
        "classified",
      ],
      space: ["train", ...dataSet, "--model", "space", ...commands.readingFlags, "-o", "learned.npz"],
      grow: used.strokes.length > 1 && ["grow", commands.image, ...seeds, ...commands.growFlags, "-o", "grown"],
      segment: this.cutoutName && [
        "segment",
        commands.image,
        "--mask",
        inFolder(this.cutoutName),
        ...commands.readingFlags,
        "-o",
        "segmented",
      ],
    };
    for (const [name, line] of Object.entries(this.lines)) line.show(words[name] ? ["segkit", ...words[name]] : null);
  }
}
