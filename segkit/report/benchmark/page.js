"use strict";
// The report reads whole without this script, which adds the picture viewer, scrolling hints and the Copy button.

const byId = (id) => document.getElementById(id);
const viewer = byId("viewer");
const stage = byId("stage");
const pictures = [...document.querySelectorAll(".picture")];
const MOST_ZOOM = 8;
const LEAST_GAIN = 1.2;
const CLICK_SLACK = 5; // pixels
let shown = 0;
let zoom = 1; // 1 fits the picture to the window

function titleOf(picture) {
  const parts = [
    picture.closest("section").querySelector("h3"),
    picture.closest("article").querySelector("h4"),
    picture.closest("figure").querySelector("figcaption"),
  ];
  return parts.map((part) => part.textContent).join(" · ");
}

// Zoom and position are kept within a row, so that stepping along it compares the same spot.
function show(index) {
  const next = (index + pictures.length) % pictures.length;
  const isSameImage = viewer.open && pictures[next].closest("article") === pictures[shown].closest("article");
  const { scrollLeft, scrollTop } = stage;
  shown = next;
  byId("viewer-title").textContent = titleOf(pictures[shown]);
  stage.replaceChildren(pictures[shown].querySelector("svg").cloneNode(true));
  if (!viewer.open) {
    history.pushState("viewer", ""); // so that Back closes it, and does not leave the report
    viewer.showModal();
  }
  setZoom(isSameImage ? zoom : 1);
  if (isSameImage) stage.scrollTo(scrollLeft, scrollTop);
}

// On a phone a picture fills the width already, so fitting it to the window would not enlarge it.
function enlarge(index) {
  show(index);
  const widthOf = (parent) => parent.querySelector("svg").getBoundingClientRect().width;
  if (widthOf(stage) < LEAST_GAIN * widthOf(pictures[index])) setZoom(2);
}

// The point of the picture at (x, y) in the window comes to the middle. By default, the middle stays where it is.
function setZoom(wanted, point) {
  const drawing = stage.firstElementChild;
  const frame = stage.getBoundingClientRect();
  const before = drawing.getBoundingClientRect();
  const { x, y } = point ?? { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };
  const { width, height } = drawing.viewBox.baseVal;
  zoom = Math.min(Math.max(wanted, 1), MOST_ZOOM);
  drawing.style.width = `${Math.floor(zoom * Math.min(frame.width, (frame.height * width) / height))}px`;
  stage.classList.toggle("zoomed", zoom > 1);
  const after = drawing.getBoundingClientRect();
  stage.scrollTo(
    ((x - before.x) / before.width) * after.width - frame.width / 2,
    ((y - before.y) / before.height) * after.height - frame.height / 2,
  );
}

function toggleLines() {
  const areHidden = document.body.classList.toggle("no-lines");
  byId("lines").setAttribute("aria-pressed", !areHidden);
}

// A click zooms in or out, and a drag with the mouse moves the picture. Fingers scroll it anyway.
function setUpDragging() {
  let travelled = 0;
  stage.addEventListener("pointerdown", () => (travelled = 0));
  stage.addEventListener("pointermove", ({ pointerType, buttons, movementX, movementY }) => {
    if (pointerType !== "mouse" || buttons !== 1) return;
    travelled += Math.hypot(movementX, movementY);
    stage.scrollBy(-movementX, -movementY);
  });
  stage.addEventListener("click", (event) => travelled < CLICK_SLACK && setZoom(zoom > 1 ? 1 : 3, event));
}

function setUpViewer() {
  const actions = [
    { button: "previous", keys: ["ArrowLeft"], run: () => show(shown - 1) },
    { button: "next", keys: ["ArrowRight"], run: () => show(shown + 1) },
    { button: "zoom-in", keys: ["+", "="], run: () => setZoom(zoom * 2) },
    { button: "zoom-out", keys: ["-"], run: () => setZoom(zoom / 2) },
    { button: "lines", keys: ["l", "L"], run: toggleLines },
    { button: "close", keys: [], run: () => viewer.close() },
  ];
  pictures.forEach((picture, index) => picture.addEventListener("click", () => enlarge(index)));
  for (const { button, run } of actions) byId(button).addEventListener("click", run);
  viewer.addEventListener("keydown", (event) => {
    const action = actions.find(({ keys }) => keys.includes(event.key));
    const isPanning = zoom > 1 && event.target === stage && event.key.startsWith("Arrow");
    if (!action || isPanning || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action.run();
  });
  setUpDragging();
  addEventListener("popstate", () => viewer.open && history.state !== "viewer" && viewer.close());
  viewer.addEventListener("close", () => {
    if (viewer.open) return; // it has been opened again already
    if (history.state === "viewer") history.back();
    if (document.body.classList.contains("no-lines")) toggleLines();
    stage.replaceChildren();
    pictures[shown].focus();
  });
  addEventListener("resize", () => viewer.open && setZoom(zoom));
}

// Phones draw no scroll bar, so a table that goes on to the right has to say so.
function setUpScrollHints() {
  const observer = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      target.parentElement.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
    }
  });
  document.querySelectorAll(".scroll").forEach((frame) => observer.observe(frame));
}

async function copyCommand() {
  getSelection().selectAllChildren(byId("command"));
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
}

setUpViewer();
setUpScrollHints();
addEventListener("scroll", () => (byId("to-top").hidden = scrollY < innerHeight / 2));
byId("copy")?.addEventListener("click", copyCommand);
