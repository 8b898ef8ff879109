// What an edit did to an image's mask, in a form that any tab can later make on the file as it then is.
//
// A pixel's *mark* is its slot, plus IN_STROKE if it lies in a stroke. *Labels* are an image's `marks`, whether its
// prediction `isAccepted`, and its layer of `objects`. A *change* has the runs of marks that differ between two labels,
// `before` and `after`, and likewise its `objects` if any of those differ.
"use strict";

const IN_STROKE = 256;
const slotOfMark = (mark) => mark % IN_STROKE;

function markStrokes(marks, strokes, width) {
  forEachRun(runsOf(strokes, width), (start, end) => {
    for (let pixel = start; pixel < end; pixel++) if (marks[pixel]) marks[pixel] += IN_STROKE;
  });
}

function labelsOfWork(work) {
  const marks = new Uint16Array(work.mask());
  markStrokes(marks, work.strokes, work.width);
  const turningPoint = work.edits.slice(0, work.position).findLast((edit) => edit.accepts || edit.startsAfresh);
  return { marks, objects: work.objects.slice(), isAccepted: Boolean(turningPoint?.accepts) };
}

function layersOfMarks(marks) {
  const [strokes, paint] = [new Uint8Array(marks.length), new Uint8Array(marks.length)];
  for (let pixel = 0; pixel < marks.length; pixel++) {
    if (marks[pixel]) (marks[pixel] > IN_STROKE ? strokes : paint)[pixel] = slotOfMark(marks[pixel]);
  }
  return { strokes, paint };
}

function runsBetween(old, now) {
  const [before, after] = [new Runs(), new Runs()];
  for (let start = 0, end; start < now.length; start = end) {
    end = start + 1;
    if (old[start] === now[start]) continue;
    while (old[end] === old[start] && now[end] === now[start]) end++;
    before.add(start, end, old[start]);
    after.add(start, end, now[start]);
  }
  return { before: before.packed(), after: after.packed() };
}

const changesClasses = (change) => change.after.starts.length > 0 || "isAccepted" in change;

// Null if they are alike. The change has `isAccepted` only if that differs.
function changeBetween(former, latter) {
  const [change, objects] = [runsBetween(former.marks, latter.marks), runsBetween(former.objects, latter.objects)];
  if (former.isAccepted !== latter.isAccepted) change.isAccepted = latter.isAccepted;
  if (objects.after.starts.length) change.objects = objects;
  return changesClasses(change) || change.objects ? change : null;
}

// Accepting the model's objects, or going back to them, changes every pixel. So it is done only if all are still as its
// user saw them, and another tab's corrections stay.
function changeObjects(objects, { before, after }) {
  let isAsSeen = true;
  forEachRun(before, (start, end, seen) => (isAsSeen &&= objects.subarray(start, end).every((own) => own === seen)));
  const isWhole = before.values[0] === UNCHECKED || after.values[0] === UNCHECKED;
  if (isWhole ? isAsSeen : objects[0] !== UNCHECKED) fillRuns(objects, after);
}

// Classes go by the `names` that they had, since their slots may differ by now. Erasing and accepting leave alone
// what another tab has painted meanwhile, which their user never saw.
async function withChanges(labels, changes, folder) {
  const [marks, objects] = [labels.marks.slice(), labels.objects.slice()];
  for (const change of changes) if (change.objects) changeObjects(objects, change.objects);
  for (const { before, after, names, accepts } of changes) {
    const current = new Map([[0, 0]]);
    for (const mark of new Set([...before.values, ...after.values].filter(Boolean))) {
      const slot = slotOfMark(mark);
      current.set(mark, mark - slot + (await folder.slotNamed(names[slot] ?? `class ${slot}`)));
    }
    forEachRun(after, (start, end, mark, run) => {
      const [seen, wanted] = [current.get(before.values[run]), current.get(mark)];
      if (wanted && !accepts) marks.fill(wanted, start, end);
      else for (let pixel = start; pixel < end; pixel++) if (marks[pixel] === seen) marks[pixel] = wanted;
    });
  }
  return { marks, objects, isAccepted: [labels, ...changes].findLast((each) => "isAccepted" in each).isAccepted };
}
