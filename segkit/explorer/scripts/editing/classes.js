// The classes. A *scheme* lists them in order of value, and is replaced whole at each change so that it can be undone.
//
// A class's `value` is what files hold. Its *slot* is the byte that stands for it in the page's layers, so values may be
// large, and may change. `zeroName` is the name of value 0 if that is a class, and null if it means unlabelled.
// A class that `isLeftOut` holds the masked-out pixels of an opened file, which training must still pass over.
"use strict";

const MOST_CLASSES = 254;
const LARGEST_VALUE = 2 ** 48 - 1;
const STARTING_NAMES = { 1: "object", 2: "background" };
// Those of results/class_pictures.py, so that the page looks like the overlays of `classify`.
const PALETTE = [
  "#466ee6",
  "#3cdc46",
  "#f0323c",
  "#ffdc1e",
  "#c846f0",
  "#28dce6",
  "#ff8c1e",
  "#ffa0c8",
  "#00826e",
  "#8c501e",
  "#c8ffa0",
  "#281e82",
];

const hexOf = (rgb) => `#${rgb.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;
const rgbOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const namesOf = (scheme) =>
  Object.fromEntries([
    ...(scheme.zeroName ? [[0, scheme.zeroName]] : []),
    ...scheme.classes.map((each) => [each.value, each.name]),
  ]);
const isSameScheme = (first, second) => JSON.stringify(first) === JSON.stringify(second);
const withClasses = (scheme, classes) => ({ ...scheme, classes: [...classes].sort((a, b) => a.value - b.value) });

// It depends on the value alone, so that every page gives a class the same colour.
function usualColour(value) {
  if (value <= PALETTE.length) return PALETTE[value - 1];
  const hue = (value * 0.381966) % 1;
  return hexOf([0, 1 / 3, 2 / 3].map((turn) => 150 + 100 * Math.cos(2 * Math.PI * (hue - turn))));
}

function firstFree(isTaken) {
  let number = 1;
  while (isTaken(number)) number++;
  return number;
}

function withNewClass(scheme, { value, name, colour, isLeftOut }) {
  const { classes } = scheme;
  if (classes.length >= MOST_CLASSES) throw new Refusal(`There can be at most ${MOST_CLASSES} classes.`);
  value ??= firstFree((number) => classes.some((each) => each.value === number));
  const slot = firstFree((number) => classes.some((each) => each.slot === number));
  return withClasses(scheme, [
    ...classes,
    { slot, value, name: name ?? String(value), colour: colour ?? usualColour(value), isLeftOut },
  ]);
}

// Whether a class could join the scheme with its own value and name.
const fitsIn = (scheme, { value, name }) => !scheme.classes.some((each) => each.value === value || each.name === name);

// The scheme with those of the classes that fit in.
function withOtherClasses(scheme, others) {
  return others.reduce(
    (so, other) => (fitsIn(so, other) && so.classes.length < MOST_CLASSES ? withNewClass(so, other) : so),
    scheme,
  );
}

function classesNamed(names) {
  return Object.entries(names)
    .map(([value, name]) => ({ value: Number(value), name }))
    .filter(({ value }) => value > 0);
}

function schemeOfNames(names) {
  const classes = classesNamed(names);
  return withOtherClasses(
    { classes: [], zeroName: names[0] ?? null },
    classes.length ? classes : classesNamed(STARTING_NAMES),
  );
}

function withChangedClass(scheme, slot, change) {
  return withClasses(
    scheme,
    scheme.classes.map((each) => (each.slot === slot ? { ...each, ...change } : each)),
  );
}

function withName(scheme, slot, typed) {
  const name = typed.trim();
  if (!name) throw new Refusal("A class needs a name.");
  if (name === scheme.zeroName || scheme.classes.some((each) => each.name === name && each.slot !== slot)) {
    throw new Refusal(`Another class is already called “${name}”.`);
  }
  return withChangedClass(scheme, slot, { name });
}

// A class that has the value already takes the other's in exchange. Colours that were not chosen follow the value.
function withValue(scheme, slot, typed) {
  const value = /^\s*\d+\s*$/.test(typed) ? Number(typed) : 0;
  if (value < 1 || value > LARGEST_VALUE)
    throw new Refusal("A class's value is a whole number from 1 up. 0 is for unlabelled pixels.");
  const former = scheme.classes.find((each) => each.slot === slot).value;
  const moved = (each, to) => ({
    ...each,
    value: to,
    colour: each.colour === usualColour(each.value) ? usualColour(to) : each.colour,
  });
  return withClasses(
    scheme,
    scheme.classes.map((each) =>
      each.slot === slot ? moved(each, value) : each.value === value ? moved(each, former) : each,
    ),
  );
}
