// Looks back: a day's rounds and goals, where the robot had trouble, and its incidents.

import { command, get, seldom } from "./api.js";
import { $, button, counted, duration, element, fill, offer, row, sentence, write } from "./dom.js";
import { plan } from "./plan.js";

const NOTHING = { metres: 0, goals: [], laps: [], troubles: [] };
const PLANNED = ["ARRIVED", "CANCELLED", "NEW_GOAL"];
const TROUBLES = { blocked: "Blocked", unsure: "Unsure of its place" };
let day = NOTHING;

// Times are the robot's own, wherever the browser is.
const clock = (time) => time.slice(11, 16);
const dateOf = (time) => time.slice(0, 10);
const inWords = (date) => new Date(`${date}T12:00`).toLocaleDateString([], { dateStyle: "medium" });

const load = seldom(3, async () => {
  const [logged, allIncidents] = await Promise.all([get("days"), get("incidents")]);
  const dates = new Set([...logged, ...allIncidents.map(({ time }) => dateOf(time))]);
  offer($("#day"), [...dates].sort().reverse(), inWords);
  const date = $("#day").value;
  day = logged.includes(date) ? await get(`days/${date}`) : NOTHING;
  const incidents = allIncidents.filter(({ time }) => dateOf(time) === date);

  const arrivals = day.goals.filter(({ code }) => code === "ARRIVED").length;
  const summary = `${Math.round(day.metres)} m driven. It reached ${arrivals} of ${counted(day.goals.length, "goal")}.`;
  write($("#summary"), date ? summary : "Nothing has been logged yet.");
  fill($("#entries"), [day, incidents], () => [
    ...section("Where it had trouble", day.troubles.map(troubleRow)),
    ...section("Incidents", incidents.map(incidentRow)),
    ...section("Rounds", day.laps.map(lapRow)),
    ...section("Goals", day.goals.map(goalRow)),
  ]);
});

export const past = { update: () => load(), marks: () => ({ troubles: day.troubles }) };

function section(title, rows) {
  const list = element("ul", { className: "list", label: title }, ...rows);
  return rows.length ? [element("h3", {}, title), list] : [];
}

const marked = (text, isBad) => element("span", { className: isBad ? "bad" : "" }, text);

function troubleRow({ kind, near, times, seconds, x, y }) {
  const title = `${TROUBLES[kind] ?? sentence(kind)}, ${near}`;
  const note = `${counted(times, "time")}, for ${duration(seconds)} in all`;
  return row(title, note, button("Show", `Show on the plan: ${title}`, () => plan.lookAt(x, y)));
}

function incidentRow({ name, time, reason, errand, bytes }) {
  const path = `api/incidents/${encodeURIComponent(name)}`;
  const src = `${path}/picture.png`;
  const picture = element("img", { loading: "lazy", src, alt: `What it saw at ${clock(time)}` });
  const size = `${(bytes / 1e6).toFixed(1)} MB`;
  return row(
    `${clock(time)} ${sentence(reason)}`,
    errand,
    element("a", { href: src, target: "_blank" }, picture),
    element("a", { href: `${path}/bag.tar`, download: "" }, `Download its bag, ${size}`),
  );
}

function lapRow({ time, round, stops, reached, missed }) {
  const misses = missed.map(({ place, reason }) => ` Missed ${place}: ${reason}.`).join("");
  const note = `${reached} of ${counted(stops, "stop")} done.${misses}`;
  return row(`${clock(time)} ${round}`, marked(note, reached < stops));
}

function goalRow({ time, goal, round, code, reason, metres, seconds }) {
  const ending = code === "NEW_GOAL" ? "Another goal replaced it" : sentence(reason);
  const note = `${ending} · ${metres.toFixed(1)} m in ${duration(seconds)}`;
  const title = `${clock(time)} To ${goal}${round ? `, on ${round}` : ""}`;
  return row(title, marked(note, !PLANNED.includes(code)));
}

$("#day").onchange = () => load(true);
$("#save-incident").onclick = async ({ target }) => {
  await command("incident/save", {}, target);
  load(true);
};
