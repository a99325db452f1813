// What the robot is doing, its camera and its battery; and the buttons that stop and release it.

import { command, known, seldom } from "./api.js";
import { $, counted, duration, element, fill, onSubmit, sentence, write } from "./dom.js";

const STALE = 1.5; // s
const STALE_BATTERY = 15; // s; a base may tell of it only every few seconds
const HALTED = ["PAUSED", "OFFERED"];
const OVER = ["NONE", "DONE", "CANCELLED"];
const OFFLINE = {
  tone: "trouble",
  headline: "No connection to the robot",
  detail: "",
  advice: "It goes on with what it was told, and this page cannot pause it. What you see is old.",
};
let shownFrame = null;
let framedAt = -Infinity; // when the picture that is shown was taken

const loadFrame = seldom(0, async () => {
  const { version, age } = known.state.camera;
  if (version === shownFrame) return;
  const takenAt = performance.now() - 1000 * age;
  const image = $("#camera img");
  await new Promise((resolve) => {
    image.onload = () => resolve(([shownFrame, framedAt] = [version, takenAt]));
    image.onerror = resolve;
    setTimeout(resolve, 5000);
    image.src = `api/camera.jpg?${version}`;
  });
});

/** `silence` is the age of the last state, s. Returns the robot for the plan, if it is placed. */
export function showStatus(silence) {
  const { state } = known;
  if (!state) return null;
  const isStale = (part, limit = STALE) => silence > STALE || part.age + silence > limit;
  const status = silence > STALE ? OFFLINE : state.status;
  const { location, teaching, battery, camera } = state;

  write($("#robot"), state.robot);
  document.title = `${status.headline} · ${state.robot}`;
  $("#status").dataset.tone = status.tone;
  write($("#headline"), status.headline);
  write($("#advice"), status.advice);
  write($("#detail"), status.detail && `${status.detail}.`);
  write($("#whereabouts"), whereabouts(state, location && isStale(location)));
  $("#whereabouts").classList.toggle("stale", silence > STALE || (!!location && isStale(location)));
  fill($("#warnings"), state.warnings, (lines) => lines.map((line) => element("li", {}, line)));
  const round = OVER.includes(state.round?.state ?? "NONE") ? null : state.round;
  showRound(round, !status.code || (!!location && isStale(location)));

  const isRunning = round && !HALTED.includes(round.state);
  $("#resume").hidden = !status.resumable;
  $("#cancel").hidden = !state.goal || isRunning;
  $("#resume-round").hidden = !round || isRunning;
  $("#cancel-round").hidden = !round;
  $("#teaching").hidden = !teaching;

  $("#battery").hidden = !battery;
  if (battery) {
    $("#battery meter").value = battery.level;
    $("#battery").classList.toggle("stale", isStale(battery, STALE_BATTERY));
    fill($("#battery span"), [Math.round(100 * battery.level), battery.charging], ([level, isUp]) => [
      `${level} %`,
      element("span", { className: "word" }, isUp && ", charging"),
    ]);
  }

  $("#camera").hidden = !shownFrame;
  if (camera && silence < STALE) loadFrame();
  const age = (performance.now() - framedAt) / 1000;
  $("#camera img").classList.toggle("stale", age > STALE);
  write($("#camera figcaption"), age > STALE && shownFrame ? `${duration(age)} old` : "");
  return location && { ...location, isStale: isStale(location) };
}

function whereabouts({ location, goal, teaching, status }, isOld) {
  if (teaching) return `The map has ${counted(teaching.keyframes, "keyframe")}.`;
  if (!status.code && !location?.near) return "";
  const left = goal?.metres ? `${Math.ceil(goal.metres)} m to go` : "";
  const isNamed = goal && !status.headline.endsWith(goal.name);
  const errand = [isNamed && `going to ${goal.name}`, left].filter(Boolean).join(", ");
  let where = "it has yet to find itself on the map";
  if (location) where = `${isOld ? "last seen " : ""}${location.sure ? "" : "perhaps "}${location.near}`;
  return [errand, where].filter(Boolean).map((part) => `${sentence(part)}.`).join(" ");
}

function showRound(round, isStale) {
  $("#round").hidden = !round;
  if (!round) return;
  $("#round").classList.toggle("stale", isStale);
  write($("#round strong"), round.name);
  const doing = { DRIVING: "is under way", PAUSED: `is paused: ${round.reason}` }[round.state];
  write($("#round span"), [doing ?? `· ${round.reason}`, round.fault].filter(Boolean).join(". "));
  const next = round.state === "SCHEDULED" ? -1 : round.stop;
  fill($("#round ol"), [round.places, next, round.missed], () =>
    round.places.map((place, stop) => {
      const text = round.missed.includes(stop) ? `${place} (missed)` : place;
      return element("li", { ariaCurrent: stop === next ? "step" : null }, text);
    }),
  );
}

// A stop is sent at every press, even while an earlier one waits for its answer.
$("#pause").onclick = () => command("pause");
$("#cancel").onclick = () => command("cancel");
$("#cancel-round").onclick = () => command("round/cancel");
$("#resume").onclick = ({ target }) => command("resume", {}, target);
$("#resume-round").onclick = ({ target }) => command("round/resume", {}, target);
$("#finish").onclick = ({ target }) => command("teaching/finish", {}, target);
onSubmit($("#teaching"), async ({ place, tolerance }, control) => {
  const body = { name: place.value, tolerance: tolerance.value / 100 };
  if ((await command("teaching/name", body, control)) === 200) place.form.reset();
});
