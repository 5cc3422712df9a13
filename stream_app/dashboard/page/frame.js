// The header, and the views that the address's fragment chooses between.

import { h, icon, show } from "./dom.js";

const TABS = {
  live: ["Live", "M12 21q7-6.5 7-11.5a7 7 0 0 0-14 0q0 5 7 11.5M12 9v1"],
  day: ["Day", "M4 6h16v14H4zM4 11h16M8 3v4M16 3v4"],
  split: ["Split", "M4 6h16M4 12h10M4 18h5"],
  status: ["Status", "M3 12h4l3-7 4 14 3-7h4"],
  settings: ["Settings", "M4 8h16M4 16h16M9 5v6M15 13v6"],
};

export const address = (view, parameters = {}) =>
  `#${view}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null))}`;

/** A view has an `element`, and may have `open(parameters)`, and `refresh()` to be called while it shows. */
export function createFrame(views, ...extras) {
  const names = Object.keys(views);
  const links = names.map((name) => h("a", { href: `#${name}` }, icon(TABS[name][1]), TABS[name][0]));
  const logo = h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" });
  show(
    document.body,
    h(
      "header",
      null,
      h("h1", null, logo, "Underway"),
      h("nav", { "aria-label": "Views" }, links),
      h("div.extras", null, extras),
    ),
    h(
      "main",
      null,
      names.map((name) => views[name].element),
    ),
  );
  let current;

  function route() {
    const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
    current = names.includes(asked) ? asked : names[0];
    names.forEach((name, i) => {
      views[name].element.hidden = name !== current;
      links[i].ariaCurrent = name === current ? "page" : null;
    });
    document.title = `${TABS[current][0]} · Underway`;
    views[current].open?.(Object.fromEntries(new URLSearchParams(query)));
  }

  addEventListener("hashchange", route);
  route();
  return { refresh: () => views[current].refresh?.() };
}

/** A field for a user's name, with suggestions from `people(prefix)`. */
export function personField(people, placeholder, onchoose) {
  const options = h("datalist", { id: `people-${(personField.count = (personField.count ?? 0) + 1)}` });
  const suggest = async () =>
    show(
      options,
      (await people(input.value)).map((value) => h("option", { value })),
    );
  const onchange = () => onchoose(input.value || null);
  const attributes = { type: "search", list: options.id, placeholder, "aria-label": "Person", maxlength: 128 };
  const input = h("input", { ...attributes, autocapitalize: "off", onfocus: suggest, oninput: suggest, onchange });
  return { element: h("span.person", null, input, options), input };
}
