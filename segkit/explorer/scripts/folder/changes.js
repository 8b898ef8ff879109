// What an edit did to an image's mask, in a form that any tab can later make on the file as it then is.
//
// A pixel's *mark* is its slot, plus IN_STROKE if it lies in a stroke. *Labels* are an image's `marks`, and whether its
// prediction `isAccepted`. A *change* has the runs of marks that differ between two labels, `before` and `after`.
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
  return { marks, isAccepted: Boolean(turningPoint?.accepts) };
}

function layersOfMarks(marks) {
  const [strokes, paint] = [new Uint8Array(marks.length), new Uint8Array(marks.length)];
  for (let pixel = 0; pixel < marks.length; pixel++) {
    if (marks[pixel]) (marks[pixel] > IN_STROKE ? strokes : paint)[pixel] = slotOfMark(marks[pixel]);
  }
  return { strokes, paint };
}

// Null if they are alike. The change has `isAccepted` only if that differs.
function changeBetween(former, latter) {
  const [old, now, before, after] = [former.marks, latter.marks, new Runs(), new Runs()];
  for (let start = 0, end; start < now.length; start = end) {
    end = start + 1;
    if (old[start] === now[start]) continue;
    while (old[end] === old[start] && now[end] === now[start]) end++;
    before.add(start, end, old[start]);
    after.add(start, end, now[start]);
  }
  const acceptance = former.isAccepted === latter.isAccepted ? null : { isAccepted: latter.isAccepted };
  return acceptance || after.starts.length ? { before: before.packed(), after: after.packed(), ...acceptance } : null;
}

// Classes go by the `names` that they had, since their slots may differ by now. Erasing and accepting leave alone
// what another tab has painted meanwhile, which their user never saw.
async function withChanges(labels, changes, folder) {
  const marks = labels.marks.slice();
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
  return { marks, isAccepted: [labels, ...changes].findLast((each) => "isAccepted" in each).isAccepted };
}
