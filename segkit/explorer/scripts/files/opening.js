// Opening an earlier mask or earlier strokes in place of the work. It is one edit, so it can be undone.
"use strict";

// The file's classes, and then those of the page's that the user chose and that do not clash with them.
function schemeOfFile(current, file, values) {
  const names = Object.values(file.names);
  const isStarting = ({ value, name }) => STARTING_NAMES[value] === name;
  const known = (value) =>
    current.classes.find((each) => each.value === value && !names.includes(each.name) && !isStarting(each));
  const described = (value) => {
    if (String(value) === file.note.left_out) return { value, name: "left out", colour: "#808080", isLeftOut: true };
    return {
      value,
      name: file.names[value] ?? known(value)?.name,
      colour: file.colourOf(value) ?? known(value)?.colour,
    };
  };
  const used = values.filter(Boolean).reduce((scheme, value) => withNewClass(scheme, described(value)), {
    classes: [],
    zeroName: file.names[0] ?? null,
  });
  const named = withOtherClasses(
    used,
    classesNamed(file.names).map(({ value }) => described(value)),
  );
  return withOtherClasses(
    named,
    current.classes.filter((each) => !isStarting(each)),
  );
}

function slotsOfFile({ indices, values }, scheme) {
  const slots = Uint8Array.from(values, (value) => scheme.classes.find((each) => each.value === value)?.slot ?? 0);
  return mapBytes(indices, slots);
}

// Within an edit.
function replaceLayers(work, layers) {
  for (const layer of ALL_LAYERS.filter((each) => layers[each])) {
    scanRuns(layers[layer], 0, layers[layer].length, (start, end, slot) => work.fill(layer, start, end, slot));
  }
}

// The paint that turns what the strokes give into exactly the mask.
function paintBetween(mask, strokes, grown) {
  const paint = new Uint8Array(mask.length);
  for (let pixel = 0; pixel < mask.length; pixel++) {
    if (mask[pixel] !== (strokes[pixel] || grown[pixel])) paint[pixel] = mask[pixel] || ERASED;
  }
  return paint;
}

async function readNamedMask({ data, work }, name, bytes) {
  try {
    return await readMask(bytes, work, data.upright);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`${name} ${error.message}`) : error;
  }
}

// A page names the pixels that were painted on, and a command the file that it read.
function isOfAnotherImage({ painted_on, image_hash }, { imageKey, fileHash }) {
  return painted_on ? painted_on !== imageKey : Boolean(image_hash && fileHash) && image_hash !== fileHash;
}

// `facts` may give the file's `values` and `names`, where it stands for one of another format.
// Returns whether the work now `hasStrokes`, whether the file `isOfAnotherImage`, and whether it `hasUnexplainedZero`.
async function openFile(app, name, bytes, isStrokes, facts = {}) {
  const { data, work, grower } = app;
  const file = await readNamedMask(app, name, bytes);
  if (facts.values)
    Object.assign(file, { values: file.values.map((index) => facts.values[index]), names: facts.names });
  if (file.note.holds) isStrokes = file.note.holds === "strokes";
  if (!file.values.some(Boolean)) throw new Refusal(`${name} is empty: every pixel is 0, black or transparent.`);
  if (isStrokes && !file.indices.includes(0))
    throw new Refusal(`${name} marks every pixel, so it is a mask and not strokes. Use “Open mask”.`);

  const strokesFile = isStrokes ? file : file.strokes && (await readNamedMask(app, name, file.strokes));
  const scheme = schemeOfFile(work.scheme, file, [...new Set([...file.values, ...(strokesFile?.values ?? [])])]);
  const strokes = strokesFile ? slotsOfFile(strokesFile, scheme) : new Uint8Array(file.indices.length);
  const paint = isStrokes
    ? new Uint8Array(strokes.length)
    : paintBetween(slotsOfFile(file, scheme), strokes, await grower.grow(strokes));
  const replace = () => {
    work.scheme = scheme;
    replaceLayers(work, { strokes, paint });
  };
  work.edit(`opening ${name}`, replace, AFRESH);
  return {
    hasStrokes: Boolean(strokesFile),
    isOfAnotherImage: isOfAnotherImage(file.note, data),
    hasUnexplainedZero:
      !strokesFile && !file.note.holds && !scheme.zeroName && file.values.length > 2 && file.indices.includes(0),
  };
}
