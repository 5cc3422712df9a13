// A map: Leaflet pans, zooms and fetches the street map, and two canvases over it hold what we draw.

import { h, icon, show } from "./dom.js";
import { beside, paintGrid, project } from "./paint.js";

const CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
const REACH_PX = 16;

/** A segment's points, and the one halfway along them. */
export function shapeOf(segment) {
  const { type, coordinates } = segment.geometry;
  const points = [];
  const lengths = [];
  for (const position of type === "Point" ? [coordinates] : coordinates) {
    const last = points.at(-1);
    const [x, y] = beside(project(...position), last);
    lengths.push(last ? lengths.at(-1) + Math.hypot(x - last[0], y - last[1]) : 0);
    points.push([x, y]);
  }
  const half = lengths.at(-1) / 2;
  const i = lengths.findIndex((length) => length >= half);
  const share = i && (half - lengths[i - 1]) / (lengths[i] - lengths[i - 1]);
  const middle = i ? points[i].map((end, axis) => points[i - 1][axis] * (1 - share) + end * share) : points[0];
  return { segment, points, middle };
}

/**
 * `ground` and `figures` paint the canvases; `figures` returns true to be called again in the next frame.
 * `targets` gives what can be pointed at, as {at, describe, choose}; `extent` the points that Fit shows.
 */
export function createMap({ label, tiles, ground, figures, targets, extent }) {
  const surface = h("div.surface", {
    role: "application",
    "aria-label": `${label}. Arrow keys pan; plus and minus zoom.`,
  });
  const [lower, upper] = [h("canvas"), h("canvas")];
  const tip = h("div.tip", { hidden: "" });
  const tool = (name, path, onclick) => h("button", { title: name, "aria-label": name, onclick }, icon(path));
  const streets = h("input", { type: "checkbox", onchange: toggleStreets });
  const tools = h(
    "div.tools",
    null,
    h("label.streets", { title: `Tells ${new URL(tiles).host} which area you look at` }, streets, "Street map"),
    h(
      "div.stack",
      null,
      tool("Zoom in", "M12 6v12M6 12h12", () => byHand().zoomIn()),
      tool("Zoom out", "M6 12h12", () => byHand().zoomOut()),
      tool("Fit everything", "M5 9V5h4M15 5h4v4M19 15v4h-4M9 19H5v-4", () => fit(extent())),
    ),
  );
  const element = h("div.map", null, surface, lower, upper, tip, tools);
  const options = { zoomControl: false, zoomAnimation: false, zoomSnap: 0.25, minZoom: 1, maxZoom: 19 };
  const leaflet = L.map(surface, options).setView([25, 0], 2);
  const layer = L.tileLayer(tiles, { maxZoom: 19, attribution: CREDIT, referrerPolicy: "origin" });
  const map = { element, redraw, fit, touched: false };
  let [view, frame, groundIsStale, wanted] = [null, 0, true, null];

  function byHand() {
    map.touched = true;
    return leaflet;
  }

  function toggleStreets() {
    streets.checked ? layer.addTo(leaflet) : layer.remove();
    redraw();
  }

  function redraw(withGround = true) {
    groundIsStale ||= withGround;
    frame ||= requestAnimationFrame(paint);
  }

  function cleared(canvas) {
    const [width, height] = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, view.width, view.height);
    return pen;
  }

  function paint(now) {
    frame = 0;
    if (!leaflet.getSize().x) return;
    if (groundIsStale) {
      view = viewOf(leaflet, getComputedStyle(element));
      const pen = cleared(lower);
      if (!streets.checked) paintGrid(pen, view);
      ground(pen, view);
      groundIsStale = false;
    }
    if (figures?.(cleared(upper), view, now)) redraw(false);
  }

  function fit(points) {
    wanted = leaflet.getSize().x ? null : points; // a hidden map is fitted when it appears
    if (wanted || !points.length) return;
    const box = L.bounds(points);
    const corners = [box.min, box.max].map((corner) => leaflet.unproject(corner.multiplyBy(256), 0));
    leaflet.fitBounds(corners, { padding: [36, 36], maxZoom: 17, animate: false });
  }

  function nearest({ containerPoint: { x, y } }) {
    let [best, least] = [null, REACH_PX];
    for (const target of view ? targets() : []) {
      const away = Math.hypot(view.x(target.at[0]) - x, view.y(target.at[1]) - y);
      if (away < least) [best, least] = [target, away];
    }
    return best;
  }

  leaflet.attributionControl.setPrefix(false);
  L.control.scale({ imperial: false, position: "bottomright" }).addTo(leaflet);
  leaflet.on("move zoom resize", () => redraw());
  leaflet.on("movestart mouseout", () => (tip.hidden = true));
  leaflet.on("click", (event) => nearest(event)?.choose());
  leaflet.on("mousemove", (event) => {
    const target = nearest(event);
    const { x, y } = event.containerPoint;
    tip.hidden = !target;
    surface.style.cursor = target ? "pointer" : "";
    if (target) show(tip, target.describe()).style.translate = `calc(${x}px - 50%) calc(${y - 18}px - 100%)`;
  });
  for (const type of ["pointerdown", "wheel", "keydown"])
    surface.addEventListener(type, byHand, { passive: true, capture: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw());
  new ResizeObserver(() => {
    leaflet.invalidateSize();
    if (wanted) fit(wanted);
  }).observe(surface);
  return map;
}

function viewOf(leaflet, style) {
  const scale = 256 * 2 ** leaflet.getZoom();
  const { x: left, y: top } = leaflet.getPixelBounds().min.divideBy(scale);
  const { x: width, y: height } = leaflet.getSize();
  const [grid, halo] = ["--grid", "--halo"].map((name) => style.getPropertyValue(name));
  return { scale, left, top, width, height, grid, halo, x: (x) => (x - left) * scale, y: (y) => (y - top) * scale };
}
