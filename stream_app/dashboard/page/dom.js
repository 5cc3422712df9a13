// Builds elements. Strings become text nodes, so nothing that a user wrote is ever parsed as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return show(element, children);
}

/** An element, such as h("li.row", {title: "..."}, "text", child). */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children, and keeps the keyboard's place among links and buttons. */
export function show(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button")];
  const place = element.contains(document.activeElement) ? controls().indexOf(document.activeElement) : -1;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (place >= 0) controls()[place]?.focus({ preventScroll: true });
  return element;
}

/** A stroked drawing on a grid of 24. */
export const icon = (path) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: path }));

export const empty = (title, ...text) => h("div.empty", null, h("strong", null, title), h("p", null, text));

export const figure = (label, value, note) =>
  h("div.figure", null, h("span", null, label), h("strong", null, value), note && h("small", null, note));

/** Returns a function that runs a job, and tells it through `isStale` when a later one has begun. */
export function latestOnly(job) {
  let started = 0;
  return () => {
    const own = ++started;
    return job(() => own !== started);
  };
}
