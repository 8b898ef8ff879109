// The list of classes, and sharing it with the pages of the folder's other images.
"use strict";

class ClassList {
  rows = new Map(); // by slot. They are kept, so that an edit does not take the focus away.

  // The classes last used on any image of the folder. Only some browsers let pages that are files share anything.
  static shared(data) {
    return readSetting(`classes-${data.folderKey}`);
  }

  static startingScheme(data) {
    const shared = ClassList.shared(data);
    if (!Object.keys(data.names).length && shared) return shared;
    const scheme = schemeOfNames(data.names);
    const colourOf = (own) =>
      shared?.classes.find(({ value, name }) => value === own.value && name === own.name)?.colour ?? own.colour;
    return withClasses(
      scheme,
      scheme.classes.map((each) => ({ ...each, colour: colourOf(each) })),
    );
  }

  constructor(app) {
    this.app = app;
    app.work.addEventListener("scheme", () => this.update());
    app.work.addEventListener("schemeEdited", () => writeSetting(`classes-${app.data.folderKey}`, app.work.scheme));
    byId("add-class").onclick = () => attempt(() => this.add());
    byId("class-choice").onchange = () => this.choose(Number(byId("class-choice").value));
    this.update();
  }

  change(label, changed) {
    const { work } = this.app;
    attempt(() => work.edit(label, () => (work.scheme = changed(work.scheme))));
    this.update();
  }

  // A class that another page has added comes first, so that both give it one value.
  add() {
    const { data, work } = this.app;
    const elsewhere = ClassList.shared(data)?.classes.find((each) => fitsIn(work.scheme, each));
    const before = work.scheme.classes.map((each) => each.slot);
    work.edit("adding a class", () => (work.scheme = withNewClass(work.scheme, elsewhere ?? {})));
    this.startNaming(work.scheme.classes.find((each) => !before.includes(each.slot)).slot);
  }

  startNaming(slot) {
    this.choose(slot);
    this.rows.get(slot).querySelector(".name").focus();
    this.rows.get(slot).querySelector(".name").select();
  }

  choose(slot) {
    const { work, settings, stage } = this.app;
    const chosen = work.classIn(slot) ?? work.scheme.classes[0];
    settings.slot = chosen.slot;
    this.rows.get(chosen.slot).querySelector("[type=radio]").checked = true;
    byId("class-choice").value = chosen.slot;
    byId("class-choice").style.borderLeftColor = chosen.colour;
    stage.redraw();
  }

  makeRow(slot) {
    const row = fromTemplate("class-row");
    const [radio, colour, name, value, remove] = ["[type=radio]", ".colour", ".name", ".value", ".remove"].map((part) =>
      row.querySelector(part),
    );
    radio.onchange = name.onclick = () => this.choose(slot);
    colour.onchange = () =>
      this.change("a class's colour", (scheme) => withChangedClass(scheme, slot, { colour: colour.value }));
    name.onchange = () => this.change("a class's name", (scheme) => withName(scheme, slot, name.value));
    value.onchange = () => this.change("a class's value", (scheme) => withValue(scheme, slot, value.value));
    remove.onclick = () => this.remove(slot);
    return row;
  }

  remove(slot) {
    const removed = this.app.work.classIn(slot).name;
    removeClass(this.app.work, slot);
    byId("add-class").focus();
    say(`Removed “${removed}” and its pixels. Undo brings them back.`);
  }

  update() {
    const { classes } = this.app.work.scheme;
    for (const [slot, row] of this.rows) {
      if (classes.some((each) => each.slot === slot)) continue;
      this.rows.delete(slot);
      row.remove();
    }
    classes.forEach((each, place) => {
      if (!this.rows.has(each.slot)) this.rows.set(each.slot, this.makeRow(each.slot));
      const row = this.rows.get(each.slot);
      if (byId("classes").children[place] !== row)
        byId("classes").insertBefore(row, byId("classes").children[place] ?? null);
      for (const field of ["colour", "name", "value"]) {
        const input = row.querySelector(`.${field}`);
        input.value = input.defaultValue = each[field];
        input.setAttribute("aria-label", `The ${field} of ${each.name}`);
      }
      row.querySelector("[type=radio]").setAttribute("aria-label", `Paint ${each.name}`);
      row.querySelector(".remove").setAttribute("aria-label", `Remove ${each.name}`);
      row.querySelector(".remove").disabled = classes.length === 1;
    });
    byId("class-choice").replaceChildren(...classes.map(({ slot, name }) => new Option(name, slot)));
    this.choose(this.app.settings.slot);
  }

  // `areas` are by slot.
  showShares(areas) {
    for (const [slot, row] of this.rows) {
      const percent = (100 * areas[slot]) / this.app.work.paint.length;
      const text = !percent ? "" : percent < 0.1 ? "<0.1%" : `${percent.toFixed(percent < 10 ? 1 : 0)}%`;
      Object.assign(row.querySelector(".share"), { textContent: text, title: counted(areas[slot], "pixel") });
    }
  }
}
