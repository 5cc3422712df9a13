// One person's day: a timeline, its stays and segments in a list, and a map.

import { correction } from "./correct.js";
import { empty, figure, h, icon, latestOnly, show } from "./dom.js";
import { clock, dateOf, distance, duration, longDate, midnight, sum } from "./format.js";
import { address, personField } from "./frame.js";
import { createMap, shapeOf } from "./map.js";
import { badge, look, tint } from "./modes.js";
import { paintRoute } from "./paint.js";
import { alternatives, certainty, measures, span } from "./rows.js";

const HOUR_MS = 3_600_000;
const LOOK_BACK_DAYS = 2; // for a stay that began before the day did
const GAP_MS = 120_000;

const [startOf, endOf] = ["start", "end"].map((field) => (segment) => Date.parse(segment[field]));

/**
 * The source gives `people(prefix)`, `now()`, `segments(user, from, to)` by their starts, and `last(user, before)` and
 * `first(user, from)`, which are one segment or none. `fixedUser` is set when there is nobody else to choose.
 * A source with `correct` lets segments be corrected.
 */
export function dayView(source, tiles, fixedUser) {
  let [user, day, chosen, shapes, shown] = [fixedUser, null, null, [], null];
  let [earlier, later, editor] = [null, null, null];

  const map = createMap({
    label: "Map of the day",
    tiles,
    ground: (pen, view) => paintRoute(pen, view, shapes, chosen),
    targets: () => shapes.flatMap(targetsOf),
    extent: () => shapes.flatMap(({ points }) => points),
  });
  const go = (time) => (location.hash = address("day", { user, date: dateOf(time) }));
  const person = personField(source.people, "Person", (name) => (location.hash = address("day", { user: name })));
  const date = h("input", {
    type: "date",
    "aria-label": "Day",
    onchange: () => date.value >= "1990" && go(`${date.value}T12:00`),
  });
  const step = (name, path, onclick) => h("button.square", { title: name, "aria-label": name, onclick }, icon(path));
  const back = step("Earlier day", "M14.5 6l-6 6 6 6", () => earlier && go(Math.min(endOf(earlier) - 1, day - 1)));
  const forward = step("Later day", "M9.5 6l6 6-6 6", () => later && go(later));
  const [figures, list, timeline] = [h("div.figures"), h("div.scroll"), h("div.timeline")];
  const controls = h("div.controls", null, !fixedUser && person.element, back, date, forward);
  const element = h(
    "section.with-map",
    { id: "day" },
    h("aside", null, controls, figures, list),
    map.element,
    timeline,
  );

  const load = latestOnly(async (isStale) => {
    const name = user ?? (await source.people(""))[0];
    const newest = name != null && !day && (await source.last(name));
    const from = day ?? midnight(newest ? endOf(newest) - 1 : source.now());
    const to = midnight(from, 1);
    const [found, before, after] =
      name != null
        ? await Promise.all([
            source.segments(name, midnight(from, -LOOK_BACK_DAYS), to),
            source.last(name, from),
            source.first(name, to),
          ])
        : [[]];
    if (isStale()) return;
    const segments = found.filter((one) => endOf(one) > from || startOf(one) >= from);
    [user, day, earlier] = [name, from, before];
    later = segments.some((one) => endOf(one) > to) ? to : after && startOf(after);
    [back.ariaDisabled, forward.ariaDisabled] = [!earlier, !later];
    draw(segments, to);
  });

  function draw(segments, to) {
    const state = {
      place: JSON.stringify([user, day]),
      content: segments.map((one) => `${one.id}.${one.revision}`).join(),
    };
    if (state.place === shown?.place && state.content === shown.content) return;
    if (state.place !== shown?.place) [person.input.value, date.value, map.touched] = [user ?? "", dateOf(day), false];
    shown = state;
    shapes = segments.map(shapeOf);
    const focused = editor?.element.contains(document.activeElement) && document.activeElement.value;
    const { scrollTop } = list;
    editor?.element.remove(); // its buttons would shift the keyboard's place among the rows
    const moving = segments.filter((one) => one.mode !== "still");
    const devices = [...Map.groupBy(segments, (one) => one.device)];
    show(
      figures,
      figure("Distance", distance(sum(moving, (one) => one.distance_m))),
      figure("Travel time", duration(sum(moving, (one) => one.duration_s))),
      figure("Trips", new Set(moving.map((one) => one.trip_id)).size),
    );
    show(
      list,
      devices.map(([device, own]) => [devices.length > 1 && h("h3", null, device || "Unnamed device"), rows(own)]),
    );
    if (!segments.length)
      show(
        list,
        empty(
          "Nothing on this day",
          earlier || later ? "The arrows lead to days with segments." : "No segment has closed yet.",
        ),
      );
    timeline.hidden = !segments.length;
    if (segments.length) show(timeline, h("h2", null, longDate(day)), bands(devices, day, to, choose));
    if (!map.touched) map.fit(shapes.flatMap(({ points }) => points));
    mark();
    list.scrollTop = scrollTop;
    [...(editor?.element.querySelectorAll("button") ?? [])].find(({ value }) => value === focused)?.focus();
  }

  function rows(segments) {
    const items = segments.map((segment, i) => {
      const gapMs = i && startOf(segment) - endOf(segments[i - 1]);
      return [
        gapMs > GAP_MS && h("li.gap", null, `Nothing recorded for ${duration(gapMs / 1000)}`),
        dayRow(segment, choose),
      ];
    });
    return h("ol.rows.itinerary", null, items);
  }

  function targetsOf({ segment, points, middle }) {
    const describe = () => [h("strong", null, `${look(segment.mode).name}, ${span(segment)}`), measures(segment)];
    return [middle, ...points].map((at) => ({ at, describe, choose: () => choose(segment.id) }));
  }

  function mark() {
    for (const part of element.querySelectorAll("[data-id]")) part.ariaPressed = part.dataset.id === chosen;
    const segment = shapes.find((shape) => shape.segment.id === chosen)?.segment;
    const isEditable = source.correct && segment && segment.mode !== "still";
    const key = isEditable && `${segment.id}.${segment.revision}`;
    if (editor?.key !== key) {
      editor?.element.remove();
      editor = isEditable ? { key, element: correction(source, segment, load) } : null;
    }
    if (editor) list.querySelector("[aria-pressed=true]").after(editor.element);
    map.redraw();
  }

  const reveal = () => list.querySelector("li:has(> [aria-pressed=true])")?.scrollIntoView({ block: "nearest" });

  function choose(id) {
    chosen = id === chosen ? null : id;
    map.touched = Boolean(chosen);
    map.fit(shapes.filter(({ segment }) => !chosen || segment.id === chosen).flatMap(({ points }) => points));
    mark();
    reveal();
  }

  async function open(parameters) {
    user = fixedUser ?? parameters.user ?? user;
    day = midnight(`${parameters.date}T12:00`) || null;
    [chosen, shown] = [parameters.segment, null];
    await load();
    reveal();
  }

  return { element, open, refresh: load };
}

function dayRow(segment, choose) {
  const button = h(
    "button.row",
    { "data-id": segment.id, onclick: () => choose(segment.id) },
    h("time", null, clock(segment.start)),
    badge(segment.mode),
    h("span.what", null, h("strong", null, look(segment.mode).name), " ", measures(segment)),
    certainty(segment),
    h("small", null, [`until ${clock(segment.end)}`, alternatives(segment)].filter(Boolean).join(" · ")),
  );
  return h("li", { "data-mode": segment.mode, style: tint(segment.mode) }, button);
}

/** A band for each device, over the hours of the day that have anything. The list offers the same to the keyboard. */
function bands(devices, dayFrom, dayTo, choose) {
  const all = devices.flatMap(([, own]) => own);
  const hour = (time, round) => dayFrom + round((time - dayFrom) / HOUR_MS) * HOUR_MS;
  const from = Math.max(dayFrom, hour(Math.min(...all.map(startOf)), Math.floor));
  const to = Math.min(dayTo, hour(Math.max(...all.map(endOf), from + 1), Math.ceil));
  const at = (time) => (100 * (Math.max(from, Math.min(to, time)) - from)) / (to - from);
  const block = (segment) => {
    const place = { left: `${at(startOf(segment))}%`, width: `${at(endOf(segment)) - at(startOf(segment))}%` };
    const title = `${look(segment.mode).name}, ${span(segment)}`;
    const attributes = {
      title,
      "data-id": segment.id,
      "data-mode": segment.mode,
      style: { ...tint(segment.mode), ...place },
    };
    return h("span", { ...attributes, onclick: () => choose(segment.id) }, icon(look(segment.mode).path));
  };
  const stepMs =
    HOUR_MS *
    [0.25, 0.5, 1, 2, 3, 4, 6].find((hours) => (to - from) / (hours * HOUR_MS) <= (innerWidth < 800 ? 5 : 10));
  const ticks = Array.from({ length: Math.floor((to - from) / stepMs) + 1 }, (_, i) => from + i * stepMs);
  return h(
    "div",
    { "aria-hidden": "true" },
    devices.map(([, own]) => h("div.band", null, own.map(block))),
    h(
      "div.ticks",
      null,
      ticks.map((time) => h("span", { style: { left: `${at(time)}%` } }, clock(time))),
    ),
  );
}
