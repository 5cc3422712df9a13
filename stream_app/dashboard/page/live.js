// Everyone under way on a map, and the feed of closing segments.

import { empty, h, show } from "./dom.js";
import { count, dateOf, number, percent, sum, who } from "./format.js";
import { address } from "./frame.js";
import { createMap, shapeOf } from "./map.js";
import { badge, look, ORDER } from "./modes.js";
import { beside, paintTraces, paintTracks, project } from "./paint.js";
import { certainty, measures, span } from "./rows.js";

const UNDER_WAY_MS = 600_000;
const [FEED_ROWS, TRACES, TRAIL] = [100, 400, 24];
const GLIDE_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 1500; // at most

const nameOf = ({ user, device }) => JSON.stringify([user, device]);
const dayOf = ({ user }, time, segment) => address("day", { user, date: dateOf(time), segment });

export function liveView(tiles) {
  const tracks = new Map();
  const closed = new Map(); // each segment's shape and row, by id, the oldest first
  const hidden = new Set(); // modes
  let [inView, fitted, changed] = [[], 0, true];

  const map = createMap({
    label: "Map of everyone under way",
    tiles,
    ground: (pen, view) =>
      paintTraces(
        pen,
        view,
        [...closed.values()].filter(({ segment }) => !hidden.has(segment.mode)),
      ),
    figures,
    targets: () => inView,
    extent: () => extent(0),
  });
  const headline = h("h2");
  const legend = h("div.legend", { role: "group", "aria-label": "Modes to show" });
  const feed = h("ol.rows", { id: "feed" });
  const nothing = empty(
    "No segments yet",
    "One appears when someone changes mode or stops for five minutes. ",
    h("a", { href: "#status" }, "See how each device is doing"),
  );
  map.element.append(h("div.summary", null, headline, legend));
  const side = h("aside", null, h("h2.heading", null, "Closing segments"), h("div.scroll", null, nothing, feed));

  function figures(pen, view, now) {
    let gliding = false;
    inView = [];
    for (const track of tracks.values()) {
      const share = Math.max(0, Math.min(1, (now - track.movedAt) / track.glideMs));
      const { at, from, to } = track;
      at[0] = from[0] + (to[0] - from[0]) * share;
      at[1] = from[1] + (to[1] - from[1]) * share;
      const x = view.x(at[0]);
      const y = view.y(at[1]);
      if (x < -50 || y < -50 || x > view.width + 50 || y > view.height + 50 || hidden.has(track.event.mode)) continue;
      inView.push(track);
      gliding ||= share < 1;
    }
    paintTracks(pen, view, inView);
    return gliding;
  }

  /** Opposite corners of where everyone is, without a share of the furthest on each side. */
  function extent(share) {
    const points = tracks.size
      ? [...tracks.values()].map(({ to }) => to)
      : [...closed.values()].flatMap((one) => one.points);
    const [xs, ys] = [0, 1].map((axis) => Float64Array.from(points, (point) => point[axis]).sort());
    const skipped = Math.floor(points.length * share);
    return points.length ? [skipped, points.length - 1 - skipped].map((i) => [xs[i], ys[i]]) : [];
  }

  function newTrack(at) {
    const track = { at, trail: [], movedAt: -Infinity };
    track.choose = () => (location.hash = dayOf(track.event, track.event.time));
    track.describe = () => {
      const { mode, confidence } = track.event;
      return [
        h("strong", null, who(track.event)),
        look(mode).name,
        mode !== "still" && confidence > 0 && ` so far, ${percent(confidence)}`,
      ];
    };
    return track;
  }

  function move(events) {
    const now = performance.now();
    for (const event of events) {
      const [name, point] = [nameOf(event), project(event.lon, event.lat)];
      const track = tracks.get(name) ?? tracks.set(name, newTrack([...point])).get(name);
      if (Date.parse(track.event?.time) > Date.parse(event.time)) continue;
      if (beside(point, track.at)[0] !== point[0]) Object.assign(track, { at: [...point], trail: [] }); // over the date line
      if (track.trail.push({ point, mode: event.mode }) > TRAIL) track.trail.shift();
      const glideMs = Math.min(GLIDE_MS, 1.2 * (now - track.movedAt) + 1);
      Object.assign(track, {
        event,
        from: [...track.at],
        to: point,
        movedAt: now,
        glideMs,
        heardAt: Date.now() - 1000 * event.age_s,
      });
    }
    changed = true;
    map.redraw(false);
  }

  function close(segment, isNew = true) {
    const old = closed.get(segment.id);
    if (old?.segment.revision >= segment.revision) return;
    const row = feedRow(segment, isNew);
    closed.set(segment.id, { ...shapeOf(segment), row });
    old ? old.row.replaceWith(row) : feed.prepend(row);
    if (feed.childElementCount > FEED_ROWS) feed.lastElementChild.remove();
    if (closed.size > TRACES) closed.delete(closed.keys().next().value);
    nothing.hidden = changed = true;
  }

  function clear() {
    tracks.clear();
    closed.clear();
    show(feed);
    [inView, nothing.hidden, changed] = [[], false, true];
  }

  function summarise() {
    const counts = new Map(ORDER.map((mode) => [mode, 0]));
    const ends = [...closed.values()].filter(({ segment }) => segment.closed_by === "end");
    const endedAt = new Map(ends.map(({ segment }) => [nameOf(segment), Date.parse(segment.end)]));
    for (const [name, { event, heardAt }] of tracks) {
      const hasEnded = endedAt.has(name) && endedAt.get(name) >= Date.parse(event.time);
      if (hasEnded || Date.now() - heardAt > UNDER_WAY_MS) changed = tracks.delete(name);
      else counts.set(event.mode, (counts.get(event.mode) ?? 0) + 1);
    }
    if (!changed) return;
    changed = false;
    const moving = sum([...counts], ([mode, many]) => (mode === "still" ? 0 : many));
    show(
      headline,
      h("strong", null, number(moving)),
      " under way",
      h("small", null, `of ${count(tracks.size, "device")}`),
    );
    const shown = [...counts].filter(([mode, many]) => many || !["air", "unknown"].includes(mode));
    if (shown.map(([mode]) => mode).join() !== [...legend.children].map((chip) => chip.value).join()) {
      show(
        legend,
        shown.map(([mode]) => chip(mode)),
      );
    }
    shown.forEach(([, many], i) => show(legend.children[i].lastChild, number(many)));
    follow();
    map.redraw();
  }

  /** Until the viewer moves the map, it takes in a crowd that has grown, or one that has left the picture. */
  function follow() {
    const size = tracks.size || closed.size / TRACES;
    if (map.touched || element.hidden || !(size > 1.5 * fitted || (tracks.size && !inView.length && !hidden.size)))
      return;
    fitted = size;
    map.fit(extent(0.04));
  }

  function chip(mode) {
    const onclick = () => {
      if (!hidden.delete(mode)) hidden.add(mode);
      button.ariaPressed = !hidden.has(mode);
      map.redraw();
    };
    const attributes = { value: mode, "aria-pressed": `${!hidden.has(mode)}`, onclick };
    const button = h("button", attributes, badge(mode), h("span", null, look(mode).name), h("b"));
    return button;
  }

  const element = h("section.with-map", { id: "live" }, map.element, side);
  setInterval(summarise, 500);
  summarise();
  return { element, move, close, clear, open: () => (changed = true) };
}

function feedRow(segment, isNew) {
  const link = h(
    "a.row",
    { href: dayOf(segment, segment.start, segment.id) },
    badge(segment.mode),
    h("span.what", null, h("strong", null, look(segment.mode).name), " ", measures(segment)),
    certainty(segment),
    h("small", null, span(segment), " · ", h("bdi", null, who(segment))),
  );
  return h("li", { class: isNew && "new", "data-mode": segment.mode, "data-user": segment.user }, link);
}
