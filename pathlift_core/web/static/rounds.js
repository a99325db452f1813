// Starts the saved rounds, and puts one together.

import { command, get, known, say, seldom } from "./api.js";
import { $, button, duration, element, fill, offer, onSubmit, replace, row, turnTo } from "./dom.js";

const ON_FAILURE = { skip: "Skip it", pause: "Wait for me", end: "End the lap" };
const form = $("#round-form");
let saved = [];
let draft = null; // its stops, and the revision that it began from

const load = seldom(1, async () => {
  saved = await get("rounds");
});

export const rounds = {
  update() {
    load();
    fill($("#round-list ul"), saved, () => saved.map(savedRow));
    offer(form.elements.place, known.places);
  },
  pick({ place }) {
    if (draft && place) addStop(place);
  },
  marks: () => ({}),
};

function savedRow(one) {
  const { name, round, fault } = one;
  if (!round) return row(name, fault);
  const every = round.every !== null && `every ${duration(round.every)}`;
  const note = [round.stops.map((stop) => stop.place).join(" → "), times(round), every];
  return row(
    name,
    note.filter(Boolean).join(" · "),
    button("Edit", `Edit ${name}`, () => begin(one)),
    button("Start", `Start ${name}`, ({ target }) => command("round/start", { name }, target)),
  );
}

const times = (round) => round.at.map((time) => time.slice(0, 5)).join(", ");

function begin({ name, revision, round }) {
  draft = { revision, stops: structuredClone(round.stops) };
  const { title, at, every, laps } = form.elements;
  title.value = name;
  title.readOnly = Boolean(revision);
  at.value = times(round);
  every.value = round.every === null ? "" : round.every / 60;
  laps.value = round.laps ?? "";
  showStops();
  turnTo(form);
}

function addStop(place) {
  draft.stops.push({ place, photo: false, wait: 0, on_failure: "skip" });
  showStops();
}

function showStops() {
  replace($("#round-form ol"), draft.stops.map(stopRow));
}

function stopRow(stop, number) {
  const move = (to) => () => {
    const [taken] = draft.stops.splice(number, 1);
    if (to !== null) draft.stops.splice(Math.max(to, 0), 0, taken);
    showStops();
  };
  const photo = element("input", { type: "checkbox", checked: stop.photo });
  const wait = element("input", { type: "number", min: 0, step: "any", value: stop.wait });
  const failure = element("select");
  offer(failure, Object.keys(ON_FAILURE), (value) => ON_FAILURE[value]);
  failure.value = stop.on_failure;
  const onchange = () =>
    Object.assign(stop, { photo: photo.checked, wait: Number(wait.value), on_failure: failure.value });
  return row(
    `${number + 1}. ${stop.place}`,
    stop.call && `Calls ${stop.call}`,
    button("↑", `Move ${stop.place} up`, move(number - 1)),
    button("↓", `Move ${stop.place} down`, move(number + 1)),
    button("×", `Remove the stop ${stop.place}`, move(null)),
    element(
      "div",
      { className: "row", role: "group", label: `At ${stop.place}`, onchange },
      element("label", { className: "check" }, photo, "Photo"),
      element("label", {}, "Wait, s", wait),
      element("label", {}, "If it fails", failure),
    ),
  );
}

$("#new-round").onclick = () =>
  begin({ name: "", revision: null, round: { stops: [], at: [], every: null, laps: null } });
$("#add-stop").onclick = () => form.elements.place.value && addStop(form.elements.place.value);
form.onreset = () => {
  draft = null;
  turnTo($("#round-list"));
};
onSubmit(form, async ({ title, at, every, laps }, control) => {
  if (!draft.stops.length) return say("Add at least one stop", true);
  const round = {
    version: 1,
    stops: draft.stops,
    at: at.value.split(/[\s,]+/).filter(Boolean),
    every: every.value === "" ? null : 60 * every.value,
    laps: laps.value === "" ? null : Number(laps.value),
  };
  const body = { name: title.value, revision: draft.revision, round };
  if ((await command("round/save", body, control)) === 200) form.reset();
  load(true);
});
