// Makes elements. Whatever a user wrote goes in as text, and never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const { label, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  if (label) made.setAttribute("aria-label", label);
  made.append(...children.filter(Boolean));
  return made;
}

/** `label` says more than the text, for those who hear the page. */
export function button(text, label, onclick) {
  return element("button", { type: "button", label, onclick }, text);
}

/** A row of a list: a title with a note under it, and then its buttons. */
export function row(title, note, ...rest) {
  const text = element("div", {}, title, note && element("small", {}, note));
  return element("li", {}, text, ...rest);
}

/** A screen reader would repeat text that is set again. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const sources = new WeakMap();

/** Fills a node anew only if `source` has changed. */
export function fill(node, source, make) {
  const key = JSON.stringify(source);
  if (sources.get(node) === key) return;
  sources.set(node, key);
  replace(node, make(source));
}

/** It keeps the keyboard's place in the node, and what was chosen in a menu. */
export function replace(node, children) {
  const controls = () => [...node.querySelectorAll("a, button, input, select")];
  const focused = controls().indexOf(document.activeElement);
  const chosen = node.value;
  node.replaceChildren(...children);
  if (node.options && [...node.options].some((one) => one.value === chosen)) node.value = chosen;
  if (focused >= 0) controls().slice(0, focused + 1).at(-1)?.focus();
}

export function offer(select, values, wording = String) {
  fill(select, values, () => values.map((value) => new Option(wording(value), value)));
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(form.elements, event.submitter);
  });
}

/** Shows one of a panel's parts, and hides the others. */
export function turnTo(part) {
  for (const other of part.parentElement.children) other.hidden = other !== part;
  part.querySelector("[tabindex], input:not([readonly]), select, button")?.focus({ preventScroll: true });
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const spoken = (code) => code.toLowerCase().replaceAll("_", " ");

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}
