// COCO and GeoJSON, laid out as segkit/formats writes them. The version comes last, not first: that marks the file as a
// person's work, which no command replaces unasked.
"use strict";

const [GEOJSON_VERSION, COCO_VERSION] = [1, 2];
const [MORE_FOLLOWS, SIGN, FIVE_BITS] = [0x20, 0x10, 0x1f];

function annotationFile(version, contents) {
  return new Blob([asciiJson({ ...contents, segkit_format_version: version }), "\n"], {
    type: "application/octet-stream",
  });
}

function classesWithPolygons({ width, height, scheme }, slots) {
  const polygons = findPolygons(slots, width, height);
  return scheme.classes
    .filter(({ slot }) => polygons.has(slot))
    .map((each) => ({ ...each, polygons: polygons.get(each.slot) }));
}

// `transform` is that of io/rasters/placement.py. Where it mirrors the image, rings are turned back.
function onMap(polygons, [a, b, c, d, e, f]) {
  const placed = (ring) => ring.map(([x, y]) => [a * x + b * y + c, d * x + e * y + f]);
  return polygons.map((rings) => rings.map((ring) => (a * e < b * d ? placed(ring).reverse() : placed(ring))));
}

// `map` is null unless the image is georeferenced. A page cannot work out degrees, so the file names the image's CRS.
// `inGeometry` holds QuPath's plane, if the image is a frame of a stack.
function writeGeojson(work, slots, map, inGeometry) {
  const classes = classesWithPolygons(work, slots);
  if (map) for (const each of classes) each.polygons = onMap(each.polygons, map.transform);
  const features = classes.map(({ value, name, colour, polygons }) => ({
    type: "Feature",
    properties: { label: value, name, objectType: "annotation", classification: { name, color: rgbOf(colour) } },
    geometry:
      polygons.length === 1
        ? { type: "Polygon", coordinates: polygons[0], ...inGeometry }
        : { type: "MultiPolygon", coordinates: polygons, ...inGeometry },
  }));
  const crs = map?.crs ? { type: "name", properties: { name: map.crs } } : undefined;
  return annotationFile(GEOJSON_VERSION, { type: "FeatureCollection", crs, features });
}

function forEachSide(rings, visit) {
  for (const ring of rings) for (let i = 1; i < ring.length; i++) visit(ring[i - 1], ring[i]);
}

// The lengths of the runs outside and inside in turn, down each column. They change at every level side.
function columnRuns(rings, width, height) {
  const crossings = [];
  forEachSide(rings, ([x0, y], [x1]) => {
    for (let x = Math.min(x0, x1); x < Math.max(x0, x1); x++) crossings.push(x * height + y);
  });
  const edges = [];
  for (const place of Float64Array.from(crossings).sort()) {
    if (edges.at(-1) === place)
      edges.pop(); // a run goes on from the foot of one column to the head of the next
    else edges.push(place);
  }
  if (edges.at(-1) !== width * height) edges.push(width * height);
  return edges.map((edge, i) => edge - (edges[i - 1] ?? 0));
}

// COCO's compressed counts: signed numbers, five bits to a letter, lowest first.
function countsAsText(runs) {
  let text = "";
  runs.forEach((run, index) => {
    for (let rest = index > 2 ? run - runs[index - 2] : run, isLast = false; !isLast;) {
      const bits = rest & FIVE_BITS;
      rest >>= 5;
      isLast = rest === (bits & SIGN ? -1 : 0);
      text += String.fromCharCode("0".charCodeAt(0) + bits + (isLast ? 0 : MORE_FOLLOWS));
    }
  });
  return text;
}

// COCO's polygons cannot have holes, so a class with any is run-length encoded.
function cocoShape(polygons, width, height) {
  const rings = polygons.flat();
  const [xs, ys] = [0, 1].map((axis) => polygons.flatMap(([outer]) => outer.map((point) => point[axis])));
  let area = 0;
  forEachSide(rings, ([x0, y0], [x1, y1]) => (area += (x0 * y1 - x1 * y0) / 2));
  const hasHoles = rings.length > polygons.length;
  return {
    area,
    bbox: [smallest(xs), smallest(ys), largest(xs) - smallest(xs), largest(ys) - smallest(ys)],
    segmentation: hasHoles
      ? { size: [height, width], counts: countsAsText(columnRuns(rings, width, height)) }
      : rings.map((ring) => ring.slice(0, -1).flat()),
  };
}

// By each class's value. To CVAT an id of 0 means no class, so values below 1 get ids after the rest.
function cocoCategories(classes) {
  let lastId = largest([0, ...classes.map(({ value }) => value)]);
  return new Map(
    classes.map(({ value, name }) => {
      const entry = { id: value, name, supercategory: "" };
      return [value, value < 1 ? { ...entry, id: ++lastId, segkit_value: value } : entry];
    }),
  );
}

function writeCoco(work, slots, imageName) {
  const { width, height, scheme } = work;
  const categories = cocoCategories(scheme.classes);
  return annotationFile(COCO_VERSION, {
    info: { description: "Made in segkit's explorer" },
    licenses: [],
    images: [{ id: 1, file_name: imageName, height, width, partly_labelled: !scheme.zeroName }],
    categories: [...categories.values()],
    annotations: classesWithPolygons(work, slots).map(({ value, polygons }, i) => {
      return {
        id: i + 1,
        image_id: 1,
        category_id: categories.get(value).id,
        segkit_label: value,
        iscrowd: 0,
        ...cocoShape(polygons, width, height),
      };
    }),
  });
}
