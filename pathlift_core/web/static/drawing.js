// Draws the floor plan and all that is on it. Points are in the map frame, and sizes in pixels.

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const ZONE_COLOURS = { closed: "bad", keep_out: "bad", slow: "held" };
const painted = new WeakMap();

export function draw(canvas, view, { map, floor, robot, way, points, isPolygon, troubles, hasCross }) {
  const [width, height] = [view.width, view.height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = new Pen(canvas.getContext("2d"), view);
  if (floor) pen.floor(floor);
  if (!map) return;

  pen.lines(map.edges.map(([start, end]) => [map.keyframes[start], map.keyframes[end]]), "taught", 1);
  const areas = [
    ...map.zones.map(({ name, kind, corners }) => [name, ZONE_COLOURS[kind] ?? "other", [corners]]),
    ...map.closures.map((pieces, number) => [`Closure ${number + 1}`, "bad", pieces]),
  ];
  for (const [, shade, polygons] of areas) pen.area(polygons, shade);
  const shade = robot?.isStale ? "faint" : "accent";
  pen.lines([way.map((keyframe) => map.keyframes[keyframe]).filter(Boolean)], shade, 4);
  for (const { x, y, times } of troubles ?? []) pen.dot([x, y], 18 + 3 * Math.sqrt(times), "bad", 0.4);
  for (const { x, y, station } of map.places) {
    if (station) pen.dot([x, y], 10, "good");
    pen.dot([x, y], 5, "ink");
  }
  if (isPolygon && points.length) pen.area([points], "other");
  for (const point of points ?? []) pen.dot(point, 6, "other");

  for (const { name, x, y } of map.places) pen.label(name, [x, y], "ink", -22);
  for (const [name, tint, polygons] of areas) pen.label(name, middleOf(polygons.flat()), tint, 0);
  if (robot) pen.robot(robot, shade);
  pen.ruler();
  if (hasCross) pen.cross();
}

function middleOf(points) {
  return [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
}

/** The floor's picture in the page's colours, and ever smaller copies for a view from far off. */
function levelsOf(picture) {
  const theme = colour("wall");
  if (painted.get(picture)?.theme === theme) return painted.get(picture).levels;
  const sheet = (width, height) =>
    Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  const context = sheet(picture.width, picture.height);
  context.drawImage(picture, 0, 0);
  const image = context.getImageData(0, 0, picture.width, picture.height);
  const [wall, free] = ["wall", "floor"].map((name) => {
    const bytes = colour(name).match(/\w\w/g).map((digits) => parseInt(digits, 16));
    return new Uint32Array(new Uint8Array([...bytes, 255]).buffer)[0];
  });
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) {
    if (image.data[4 * i + 3] > 128) pixels[i] = image.data[4 * i] > 128 ? free : wall;
  }
  context.putImageData(image, 0, 0);
  const levels = [context.canvas];
  for (let last = levels[0]; Math.max(last.width, last.height) > 300; last = levels.at(-1)) {
    const half = sheet(Math.ceil(last.width / 2), Math.ceil(last.height / 2));
    half.drawImage(last, 0, 0, half.canvas.width, half.canvas.height);
    levels.push(half.canvas);
  }
  painted.set(picture, { theme, levels });
  return levels;
}

class Pen {
  constructor(context, view) {
    Object.assign(this, { context, view, labels: [] });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, view.width, view.height);
    Object.assign(context, { lineJoin: "round", textAlign: "center", textBaseline: "middle" });
    context.font = `600 13px ${style.fontFamily}`;
  }

  at([x, y]) {
    const { view } = this;
    return [view.width / 2 + (x - view.x) * view.scale, view.height / 2 - (y - view.y) * view.scale];
  }

  shows([x, y], margin) {
    const { width, height } = this.view;
    return x > -margin && y > -margin && x < width + margin && y < height + margin;
  }

  fill(shade, opacity = 1) {
    Object.assign(this.context, { fillStyle: colour(shade), globalAlpha: opacity });
    this.context.fill();
    this.context.globalAlpha = 1;
  }

  stroke(shade, lineWidth) {
    Object.assign(this.context, { strokeStyle: colour(shade), lineWidth });
    this.context.stroke();
  }

  trace(lines) {
    this.context.beginPath();
    for (const line of lines) {
      line.forEach((point, number) => this.context[number ? "lineTo" : "moveTo"](...this.at(point)));
    }
  }

  floor({ picture, origin: [x, y], cell }) {
    const levels = levelsOf(picture);
    const size = cell * this.view.scale;
    const level = Math.max(Math.floor(-Math.log2(size * devicePixelRatio)), 0);
    const corner = this.at([x, y + cell * picture.height]);
    const image = levels[level] ?? levels.at(-1);
    this.context.drawImage(image, ...corner, size * picture.width, size * picture.height);
  }

  lines(lines, shade, width) {
    const margin = 4 * this.view.scale;
    this.trace(lines.filter((line) => line.some((point) => this.shows(this.at(point), margin))));
    this.stroke(shade, width);
  }

  area(polygons, shade) {
    this.trace(polygons.map((corners) => [...corners, corners[0]]));
    const isWhole = polygons.length === 1; // Otherwise the seams would show.
    this.fill(shade, isWhole ? 0.18 : 0.35);
    if (isWhole) this.stroke(shade, 1);
  }

  dot(point, radius, shade, opacity = 1) {
    this.context.beginPath();
    this.context.arc(...this.at(point), radius, 0, 2 * Math.PI);
    this.fill(shade, opacity);
    this.stroke("paper", 2);
  }

  /** In the ellipse of its doubt. While it is not sure, it is hollow. */
  robot({ x, y, yaw, sure, doubt: [along, across, angle] }, shade) {
    const { context, view } = this;
    const [left, top] = this.at([x, y]);
    context.beginPath();
    context.ellipse(left, top, along * view.scale, across * view.scale, -angle, 0, 2 * Math.PI);
    this.fill(shade, 0.13);
    this.stroke(shade, 1);
    this.dot([x, y], 13, sure ? shade : "paper");
    if (!sure) this.stroke(shade, 2);
    context.save();
    context.translate(left, top);
    context.rotate(-yaw);
    context.beginPath();
    for (const corner of [[8, 0], [-6, 6], [-3, 0], [-6, -6]]) context.lineTo(...corner);
    this.fill(sure ? "paper" : shade);
    context.restore();
  }

  /** One that would cover another is left out. */
  label(name, point, shade, drop) {
    const [x, y] = this.at(point);
    if (!this.shows([x, y], 100)) return;
    const letters = [...name];
    const text = letters.length > 28 ? `${letters.slice(0, 27).join("")}…` : name;
    const half = this.context.measureText(text).width / 2 + 3;
    const top = y + drop;
    if (this.labels.some((o) => Math.abs(o.x - x) < o.half + half && Math.abs(o.top - top) < 16)) return;
    this.labels.push({ x, top, half });
    this.text(text, x, top, shade);
  }

  text(text, x, y, shade) {
    Object.assign(this.context, { strokeStyle: colour("floor"), fillStyle: colour(shade), lineWidth: 4 });
    this.context.strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }

  ruler() {
    const { context, view } = this;
    const metres = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200].find((m) => m * view.scale > 36) ?? 500;
    const [length, bottom] = [metres * view.scale, view.height - 14];
    context.beginPath();
    for (const [x, y] of [[0, -4], [0, 0], [length, 0], [length, -4]]) context.lineTo(14 + x, bottom + y);
    this.stroke("faint", 1.5);
    this.text(`${metres} m`, 14 + length / 2, bottom - 12, "faint");
  }

  cross() {
    const { x, y, scale } = this.view;
    const arm = 12 / scale;
    this.lines([[[x - arm, y], [x + arm, y]], [[x, y - arm], [x, y + arm]]], "other", 2);
  }
}
