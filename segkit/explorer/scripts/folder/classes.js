// A served folder's classes. The server keeps them for all its images, and a class's slot is its value.
"use strict";

function schemeOfFolder(classes) {
  const described = ({ value, name, colour }) => ({ slot: value, value, name, colour: colour ?? usualColour(value) });
  return { classes: classes.map(described), zeroName: null };
}

class FolderClassList extends ClassList {
  change(_, changed) {
    const { work, folder } = this.app;
    attempt(async () => {
      const differs = (each) => !isSameScheme(each, work.classIn(each.slot));
      for (const { value, name, colour } of changed(work.scheme).classes.filter(differs)) {
        await folder.changeClass("PUT", { value, name, colour });
      }
    }).then(() => this.update());
  }

  async add() {
    await this.app.folder.changeClass("PUT", {});
    this.startNaming(this.app.work.scheme.classes.at(-1).slot);
  }

  remove(slot) {
    attempt(() => this.app.folder.changeClass("DELETE", { value: slot }));
  }
}

// The slot of each of a file's values: that of the class with its name, or else its value. Missing classes are added.
async function slotsInFolder(folder, file) {
  const slots = [];
  for (const value of file.values) {
    const name = file.names[value] ?? folder.app.work.classIn(value)?.name ?? `class ${value}`;
    const isUnlabelled = (value === 0 && !file.names[0]) || String(value) === file.note.left_out;
    slots.push(isUnlabelled ? 0 : await folder.slotNamed(name));
  }
  return mapBytes(file.indices, slots);
}
