// Asks the robot for its state four times a second, and keeps every part of the page up with it.

import { command, get, known, request, say, seldom } from "./api.js";
import { $, onSubmit } from "./dom.js";
import { edit } from "./edit.js";
import { past } from "./past.js";
import { plan } from "./plan.js";
import { rounds } from "./rounds.js";
import { send } from "./send.js";
import { showStatus } from "./status.js";

const PERIOD = 250; // ms
const panels = { send, rounds, edit, past };
const tabs = [...document.querySelectorAll("[role=tab]")];
let panel = send;
let askedAt = -Infinity; // when the last state that came was asked for
let floorVersion = null;

function choose(tab) {
  for (const other of tabs) {
    other.ariaSelected = other === tab;
    other.tabIndex = other === tab ? 0 : -1;
    $(`#${other.getAttribute("aria-controls")}`).hidden = other !== tab;
  }
  panel = panels[tab.getAttribute("aria-controls")];
  show();
}

function show() {
  const robot = showStatus((performance.now() - askedAt) / 1000);
  $("#no-map").hidden = Boolean(known.map?.keyframes.length || !known.state);
  if (known.state) panel.update();
  plan.show({ map: known.map, robot, way: known.state?.goal?.way ?? [], ...panel.marks() });
}

const loadState = seldom(0, async () => {
  const began = performance.now();
  let needsToken = false;
  try {
    known.state = await get("state", 4);
    askedAt = began;
  } catch (error) {
    if (error.status !== 401) throw error;
    needsToken = true;
  }
  $("#sign-in").hidden = !needsToken;
  $("main").hidden = needsToken;
  show();
});

const loadMap = seldom(0, async () => {
  const revision = known.state?.map ?? null;
  if (revision === (known.map?.revision ?? null)) return;
  known.map = revision && (await get("map"));
  const names = known.map?.places.map((place) => place.name) ?? [];
  known.places = names.sort(new Intl.Collator(undefined, { numeric: true }).compare);
});

const loadFloor = seldom(0, async () => {
  const floor = known.state?.floor;
  if (floor?.version === floorVersion) return;
  const picture = floor && (await (await request(`floor.png?version=${floor.version}`)).blob());
  plan.setFloor(floor && { ...floor, picture: await createImageBitmap(picture) });
  floorVersion = floor?.version;
});

function tick() {
  if (document.hidden) return;
  loadState().then(() => Promise.all([loadMap(), loadFloor()]));
  show();
}

for (const [number, tab] of tabs.entries()) {
  tab.onclick = () => choose(tab);
  tab.onkeydown = ({ key }) => {
    const next = { ArrowRight: number + 1, ArrowLeft: number - 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    tabs.at(next % tabs.length).focus();
    choose(document.activeElement);
  };
}

onSubmit($("#sign-in"), async ({ token }, control) => {
  const text = token.value.trim();
  if (!/^[ -~]+$/.test(text)) return say("That is not the robot's token", true);
  await command("sign-in", {}, control, { Authorization: `Bearer ${text}` });
  token.value = "";
});

plan.onPick = (point) => {
  panel.pick?.(point);
  show();
};
choose(tabs[0]);
document.addEventListener("visibilitychange", tick);
setInterval(tick, PERIOD);
tick();
