// Talks to the robot. A command is sent once, and never again by itself.

import { $ } from "./dom.js";

/** All that the page knows. It is only ever what the robot has said. */
export const known = { state: null, map: null, places: [] };

export async function request(path, options = {}, patience = 20) {
  const signal = AbortSignal.timeout(1000 * patience);
  const response = await fetch(`api/${path}`, { signal, ...options });
  if (response.ok) return response;
  const { error } = await response.json();
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (path, patience) => (await request(path, {}, patience)).json();

/** Tells the user how it went. Returns the HTTP status, or 0 if no answer came. */
export async function command(path, body = {}, control = null, headers = {}) {
  if (control?.ariaBusy) return 0;
  const isFile = body instanceof Blob;
  const options = {
    method: "POST",
    headers: { "Content-Type": isFile ? body.type : "application/json", ...headers },
    body: isFile ? body : JSON.stringify(body),
  };
  if (control) control.ariaBusy = "true";
  try {
    say((await (await request(path, options, isFile ? 90 : 20)).json()).message);
    return 200;
  } catch (error) {
    say(error.status ? error.message : "No answer came. The robot may not have heard that.", true);
    return error.status ?? 0;
  } finally {
    if (control) control.ariaBusy = null;
  }
}

let fading;

export function say(text, isRefusal = false) {
  const message = $("#message");
  message.textContent = text;
  message.className = isRefusal ? "refusal" : "";
  clearTimeout(fading);
  fading = setTimeout(() => message.replaceChildren(), (isRefusal ? 8000 : 3000) + 50 * text.length);
}

/** Returns a function that starts `work`, unless it is still running or ran within `period` s. */
export function seldom(period, work) {
  let dueAt = 0;
  return async (isUrgent = false) => {
    if (dueAt === Infinity || (!isUrgent && performance.now() < dueAt)) return;
    dueAt = Infinity;
    try {
      await work();
    } catch (error) {
      // The status shows a lost connection, and the next try may well succeed.
      if (!error.status) console.debug(error);
    }
    dueAt = performance.now() + 1000 * period;
  };
}
