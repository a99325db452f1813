// Sends the robot to a place, a point or a photo; and tells it where it is.

import { command, known } from "./api.js";
import { $, button, element, fill, offer, onSubmit, write } from "./dom.js";

let picked = null;

export const send = {
  update() {
    fill($("#go-places"), known.places, (names) => {
      const go = (place) =>
        button(place, `Go to ${place}`, ({ target }) => command("go", { place }, target));
      return names.length ? names.map(go) : [element("p", { className: "hint" }, "None is named.")];
    });
    offer($("#locate select"), known.places);
    const point = picked && (picked.place ?? `the point (${picked.x}, ${picked.y})`);
    write($("#point"), picked ? `You have picked ${point}.` : "Pick one on the floor plan.");
    $("#go-point").disabled = $("#locate-point").disabled = !picked;

    const scenes = Object.entries(known.state.scenes);
    $("#simulation").hidden = !scenes.length;
    fill($("#simulation div"), scenes, () =>
      scenes.map(([name, text]) => button(text, "", ({ target }) => command("scene", { name }, target))),
    );
  },
  pick(point) {
    picked = point;
  },
  marks: () => ({ points: picked ? [[picked.x, picked.y]] : [] }),
};

async function usePoint(path, control) {
  const { place, x, y } = picked;
  if ((await command(path, place ? { place } : { x, y }, control)) === 200) picked = null;
}

$("#go-point").onclick = ({ target }) => usePoint("go", target);
$("#locate-point").onclick = ({ target }) => usePoint("locate", target);
onSubmit($("#go-photo"), ({ photo }, control) => command("go/photo", photo.files[0], control));
onSubmit($("#locate"), ({ place }, control) => command("locate", { place: place.value }, control));
