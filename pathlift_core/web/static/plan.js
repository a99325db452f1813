// The floor plan's view: it pans, zooms and picks points, by mouse, touch or keyboard.

import { $ } from "./dom.js";
import { draw } from "./drawing.js";

const SCALES = [0.2, 400]; // px a metre
const SNAP = 14; // px from a place, within which that place is picked
const SLOP = 6; // px that a press may move, and still pick
const canvas = $("canvas");
const view = { x: 0, y: 0, scale: 40, width: 0, height: 0 }; // x and y are its middle
const pointers = new Map();
let scene = {};
let floor = null;
let aim = "map"; // what the view keeps to: the whole map, the robot, or nothing
let travel = 0; // px since the press
let isDue = false;

export const plan = {
  onPick: () => {},
  show(next) {
    scene = next;
    redraw();
  },
  setFloor(next) {
    floor = next;
    redraw();
  },
  lookAt(x, y) {
    Object.assign(view, { x, y, scale: Math.max(view.scale, 50) });
    keepTo(null);
    canvas.scrollIntoView({ block: "nearest" });
  },
};

function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    Object.assign(view, { width: canvas.clientWidth, height: canvas.clientHeight });
    if (!view.width) return;
    if (aim === "map") fit();
    if (aim === "robot" && scene.robot) Object.assign(view, { x: scene.robot.x, y: scene.robot.y });
    draw(canvas, view, { ...scene, floor, hasCross: canvas.matches(":focus-visible") });
  });
}

function keepTo(what) {
  aim = what;
  $("#follow").ariaPressed = aim === "robot";
  redraw();
}

function fit() {
  const points = scene.map?.keyframes ?? [];
  if (!points.length) return;
  const [[x, width], [y, height]] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return [(low + high) / 2, Math.max(1.1 * (high - low) + 4.5, 10)];
  });
  Object.assign(view, { x, y, scale: Math.min(view.width / width, view.height / height) });
}

/** Offsets are in pixels from the view's middle, to the right and down. */
const toMap = ([right, down]) => [view.x + right / view.scale, view.y - down / view.scale];

function offsetOf({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [clientX - left - width / 2, clientY - top - height / 2];
}

function pan(right, down) {
  [view.x, view.y] = toMap([right, down]);
  keepTo(null);
}

function zoom(factor, [right, down] = [0, 0]) {
  const [x, y] = toMap([right, down]);
  view.scale = Math.min(Math.max(view.scale * factor, SCALES[0]), SCALES[1]);
  Object.assign(view, { x: x - right / view.scale, y: y + down / view.scale });
  keepTo(aim === "robot" ? aim : null);
}

function pick(offset) {
  if (!scene.map) return;
  const [x, y] = toMap(offset).map((value) => Number(value.toFixed(2)));
  const gap = (place) => Math.hypot(place.x - x, place.y - y) * view.scale;
  const [place] = scene.map.places.filter((one) => gap(one) < SNAP).sort((a, b) => gap(a) - gap(b));
  plan.onPick(place ? { x: place.x, y: place.y, place: place.name } : { x, y });
}

canvas.onpointerdown = (event) => {
  if (event.button) return;
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, offsetOf(event));
  travel = pointers.size > 1 ? Infinity : 0;
};

canvas.onpointermove = (event) => {
  const from = pointers.get(event.pointerId);
  if (!from) return;
  const to = offsetOf(event);
  const [, other] = [...pointers].find(([id]) => id !== event.pointerId) ?? [];
  const between = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  pointers.set(event.pointerId, to);
  travel += between(from, to);
  if (travel < SLOP) return;
  if (other) {
    zoom(between(to, other) / between(from, other) || 1, [0, 1].map((i) => (to[i] + other[i]) / 2));
  }
  pan((from[0] - to[0]) / pointers.size, (from[1] - to[1]) / pointers.size);
};

canvas.onpointerup = (event) => {
  if (pointers.delete(event.pointerId) && travel < SLOP) pick(offsetOf(event));
};
canvas.onpointercancel = (event) => pointers.delete(event.pointerId);

canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), offsetOf(event));
};

canvas.onkeydown = (event) => {
  const step = event.shiftKey ? 5 : 40;
  const action = {
    ArrowLeft: () => pan(-step, 0),
    ArrowRight: () => pan(step, 0),
    ArrowUp: () => pan(0, -step),
    ArrowDown: () => pan(0, step),
    "+": () => zoom(1.5),
    "=": () => zoom(1.5),
    "-": () => zoom(1 / 1.5),
    Enter: () => pick([0, 0]),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

canvas.onfocus = canvas.onblur = redraw;
new ResizeObserver(redraw).observe(canvas);
$("#zoom-in").onclick = () => zoom(1.5);
$("#zoom-out").onclick = () => zoom(1 / 1.5);
$("#fit").onclick = () => keepTo("map");
$("#follow").onclick = () => {
  view.scale = Math.max(view.scale, 30);
  keepTo(aim === "robot" ? null : "robot");
};
