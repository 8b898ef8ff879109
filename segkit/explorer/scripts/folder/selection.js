// Selecting an object by clicks, with the server's network. Each answer is an edit at once, and takes the place of the
// one before it while the same object is being refined.
"use strict";

class Selection {
  marks = null; // `inside` and `outside` as rows and columns, any `box`, and the alternative that they `start` from
  alternatives = []; // as runs, the likeliest first
  choice = 0;
  edit = null;
  turn = Promise.resolve(); // the last click in line

  constructor(app, corrector) {
    Object.assign(this, { app, corrector });
  }

  // Any other edit ends it.
  get isLive() {
    const { edits, position } = this.app.work;
    return Boolean(this.edit) && edits[position - 1] === this.edit;
  }

  marksAfter(path, isClick, goesOn) {
    const { width, height } = this.app.work;
    const [rows, columns] = [path.map(({ y }) => clamp(y, 0, height - 1)), path.map(({ x }) => clamp(x, 0, width - 1))];
    const marks = goesOn ? structuredClone(this.marks) : { inside: [], outside: [], box: null, start: 0 };
    if (goesOn && this.alternatives.length > 1) marks.start = this.choice;
    if (!isClick)
      return { ...marks, box: [smallest(rows), smallest(columns), largest(rows) + 1, largest(columns) + 1] };
    const pixel = rows[0] * width + columns[0];
    const holdsPixel = ({ starts, ends }) => starts.some((start, run) => start <= pixel && pixel < ends[run]);
    marks[goesOn && holdsPixel(this.alternatives[this.choice]) ? "outside" : "inside"].push([rows[0], columns[0]]);
    return marks;
  }

  // A drag draws a box. With Shift, a click adds a part that the last object lacks, or takes away one that it has.
  select({ path, isClick, hasShift }, asObject) {
    const { folder } = this.app;
    const answer = async () => {
      const goesOn = hasShift && this.isLive;
      const marks = this.marksAfter(path, isClick, goesOn);
      say(folder.state.takesClicks ? "Selecting…" : "The network is still looking at this image…");
      const answers = await askJson("POST", "click", { image: folder.image }, JSON.stringify(marks));
      const alternatives = answers.map((each) => keptRuns(runsOfLengths(...each), Boolean)).filter(areaOf);
      if (!alternatives.length) throw new Refusal("The network found nothing there.");
      while (this.app.work.draft) await pause(BUSY_PAUSE); // an edit would end the stroke that is being drawn
      Object.assign(this, { marks, alternatives, asObject, choice: 0 });
      this.apply(goesOn);
    };
    return (this.turn = this.turn.then(answer, answer));
  }

  step() {
    if (!this.isLive) throw new Refusal("X gives another outline for the object that you have just selected.");
    this.choice = (this.choice + 1) % this.alternatives.length;
    this.apply(true);
  }

  apply(replaces) {
    const { work, settings } = this.app;
    const area = this.alternatives[this.choice];
    if (replaces && this.isLive) work.undo();
    const { position } = work;
    if (this.asObject) this.corrector.add(area);
    else work.edit("a selection", () => forEachRun(area, (from, to) => work.fill("paint", from, to, settings.slot)));
    this.edit = work.position > position ? work.edits[work.position - 1] : null;
    const others = this.alternatives.length > 1 ? ` X gives the next of ${this.alternatives.length} outlines.` : "";
    say(`Selected. Shift+click adds a part, or takes one away.${others}`);
  }
}
