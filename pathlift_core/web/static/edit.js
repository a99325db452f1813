// Edits the map: its places' names, its zones and its closures.

import { command, known, say } from "./api.js";
import { $, button, counted, element, fill, offer, onSubmit, row } from "./dom.js";
import { sentence, spoken, turnTo, write } from "./dom.js";

const zoneForm = $("#zone-form");
const closureForm = $("#closure-form");
let draft = null; // its form, its points on the plan, and the revision that it began from

export const edit = {
  update() {
    const { map } = known;
    $("#new-zone").disabled = $("#new-closure").disabled = !map?.keyframes.length;
    if (!map) return;
    fill($("#faults"), map.faults, (lines) => lines.map((line) => element("li", {}, sentence(line))));
    fill($("#places"), map.revision, () => known.places.map(placeRow));
    fill($("#zones"), map.revision, () => [...zoneRows(map.zones), ...map.closures.map(closureRow)]);
    fill($("#changes"), map.revision, () => ["undo", "redo"].filter((v) => map[v]).map(changeRow));

    const { kind, percent } = zoneForm.elements;
    offer(kind, map.kinds, (name) => sentence(spoken(name)));
    percent.disabled = percent.parentElement.hidden = kind.value !== "slow";
    const corners = counted(draft?.points.length ?? 0, "corner");
    write($("#zone-form .hint"), `Pick its corners on the plan, in order round it. It has ${corners}.`);
  },
  pick(point) {
    if (draft?.form === zoneForm) draft.points.push([point.x, point.y]);
    if (draft?.form === closureForm) pickEnd(point);
  },
  marks: () => ({ points: draft?.points ?? [], isPolygon: draft?.form === zoneForm }),
};

/** An edit that is one press, on the map as it is shown. */
function at(text, label, path, body = {}) {
  const { revision } = known.map;
  return button(text, label, ({ target }) => command(`map/${path}`, { revision, ...body }, target));
}

function placeRow(name) {
  const rename = () => {
    begin($("#place-form"), { name });
    $("#place-form input").value = name;
    $("#place-form input").select();
  };
  const { station } = known.map.places.find((place) => place.name === name);
  const centimetres = station ? Number((100 * station.distance).toFixed(2)) : "";
  const setTolerance = () => {
    begin($("#station-form"), { name, turn_tolerance: station?.turn ?? 0 });
    $("#station-form input").value = centimetres;
  };
  return row(
    name,
    station && `Station, ${centimetres} cm`,
    button("Rename", `Rename ${name}`, rename),
    button("Station", `Station at ${name}`, setTolerance),
    at("Remove", `Remove ${name}`, "remove", { name }),
  );
}

/** Several polygons may be one zone. */
function zoneRows(zones) {
  return [...new Map(zones.map((zone) => [zone.name, zone])).values()].map(({ name, kind, percent }) => {
    const note = sentence(spoken(kind)) + (percent ? `, ${percent} %` : "");
    return row(name, note, at("Remove", `Remove the zone ${name}`, "zone/remove", { name }));
  });
}

function closureRow(pieces, closure) {
  const { places } = known.map;
  const near = places[nearest(places.map(({ x, y }) => [x, y]), pieces[pieces.length >> 1][0])];
  const name = `Closure ${closure + 1}`;
  return row(name, near && `Near ${near.name}`, at("Open", `Open ${name}`, "open", { closure }));
}

function changeRow(verb) {
  const { kind, summary } = known.map[verb];
  const isDrive = kind === "drive";
  const press =
    isDrive && verb === "undo"
      ? button("Undo", "", () => begin($("#undo-form")))
      : at(sentence(verb), "", verb);
  const title = isDrive ? "A taught drive" : sentence(summary);
  return row(title, verb === "undo" ? "The last change" : "Undone", press);
}

function nearest(points, [x, y]) {
  const gaps = points.map((point) => Math.hypot(point[0] - x, point[1] - y));
  return gaps.indexOf(Math.min(...gaps));
}

function begin(form, body = {}) {
  draft = { form, points: [], body: { revision: known.map.revision, ...body } };
  turnTo(form);
}

/** After a collision the draft stays, and may be sent again for the map as it has become. */
async function finish(path, body, control) {
  const sent = draft;
  const status = await command(`map/${path}`, { ...sent.body, ...body }, control);
  if (status === 200 || (status === 409 && path === "undo")) sent.form.reset();
  else if (status === 409) sent.body.revision = known.map.revision;
}

// An end's value is JSON: a place's name, or a keyframe's number.
function pickEnd({ x, y, place }) {
  if (draft.points.length === 2) draft.points = [];
  const { keyframes } = known.map;
  const keyframe = nearest(keyframes, [x, y]);
  const select = closureForm.elements[draft.points.length ? "end" : "start"];
  draft.points.push(place ? [x, y] : keyframes[keyframe]);
  if (!place) select.add(new Option(`The point (${keyframes[keyframe].join(", ")})`, keyframe));
  select.value = JSON.stringify(place ?? keyframe);
}

$("#new-zone").onclick = () => begin(zoneForm);
$("#drop-corner").onclick = () => draft.points.pop();
$("#new-closure").onclick = () => {
  for (const select of closureForm.querySelectorAll("select")) {
    const places = known.places.map((name) => new Option(name, JSON.stringify(name)));
    select.replaceChildren(new Option(), ...places);
  }
  begin(closureForm);
};
for (const form of document.querySelectorAll("#edit form")) {
  form.onreset = () => {
    draft = null;
    turnTo($("#edit-list"));
  };
}
onSubmit($("#place-form"), ({ to }, control) => finish("rename", { to: to.value }, control));
onSubmit($("#station-form"), ({ tolerance: { value } }, control) =>
  finish("station", value ? { tolerance: value / 100 } : { tolerance: 0, turn_tolerance: 0 }, control),
);
onSubmit($("#undo-form"), (_, control) => finish("undo", {}, control));
onSubmit(closureForm, ({ start, end }, control) =>
  finish("close", { start: JSON.parse(start.value), end: JSON.parse(end.value) }, control),
);
onSubmit(zoneForm, ({ title, kind, percent }, control) => {
  if (draft.points.length < 3) return say("Pick at least three corners on the plan", true);
  const zone = { name: title.value, kind: kind.value, corners: draft.points };
  if (!percent.disabled) zone.percent = Number(percent.value);
  finish("zone/add", { zone }, control);
});
