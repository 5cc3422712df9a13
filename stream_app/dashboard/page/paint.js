// Draws on the map's canvases. Positions are Web Mercator from 0 to 1, and a view turns them into pixels.

import { look } from "./modes.js";

const CROWD = 250; // more tracks in view than this are plain dots
const sprites = new Map();
let sheet; // the pixels of a crowd

export function project(lon, lat) {
  const sine = Math.sin((Math.max(-85, Math.min(85, lat)) * Math.PI) / 180);
  return [lon / 360 + 0.5, 0.5 - Math.atanh(sine) / (2 * Math.PI)];
}

/** A position on the copy of the world nearest to another, so that lines cross the date line the short way. */
export const beside = ([x, y], other) => [other ? x - Math.round(x - other[0]) : x, y];

function trace(pen, view, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(view.x(x), view.y(y));
}

function stroke(pen, colour, width, alpha = 1) {
  Object.assign(pen, {
    strokeStyle: colour,
    lineWidth: width,
    globalAlpha: alpha,
    lineJoin: "round",
    lineCap: "round",
  });
  pen.stroke();
  pen.globalAlpha = 1;
}

function sprite(mode, radius, halo) {
  const name = `${radius} ${halo} ${devicePixelRatio} ${mode}`;
  if (!sprites.has(name)) {
    const canvas = document.createElement("canvas");
    canvas.width = canvas.height = Math.ceil(2 * (radius + 2) * devicePixelRatio);
    const pen = canvas.getContext("2d");
    const { colour, ink, path } = look(mode);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, canvas.width / 2, canvas.height / 2);
    pen.arc(0, 0, radius, 0, 2 * Math.PI);
    stroke(pen, halo, radius > 5 ? 3.5 : 1.5);
    pen.fillStyle = colour;
    pen.fill();
    if (radius > 8) {
      pen.scale(radius / 16, radius / 16);
      pen.translate(-12, -12);
      Object.assign(pen, { strokeStyle: ink, lineWidth: 2.1 });
      pen.stroke(new Path2D(path));
    }
    sprites.set(name, canvas);
  }
  return sprites.get(name);
}

/** Copies a sprite onto whole pixels, which is several times quicker than blending it between them. */
function stamp(pen, view, [x, y], image) {
  const corner = (at) => Math.round(at * devicePixelRatio - image.width / 2) / devicePixelRatio;
  const size = image.width / devicePixelRatio;
  pen.drawImage(image, corner(view.x(x)), corner(view.y(y)), size, size);
}

/** Squares that move with the ground, to stand in for the street map. */
export function paintGrid(pen, view) {
  const step = 2 ** Math.ceil(Math.log2(48 / view.scale));
  pen.beginPath();
  for (let x = view.x(Math.floor(view.left / step) * step); x < view.width; x += step * view.scale) {
    pen.rect(Math.round(x), 0, 1, view.height);
  }
  for (let y = view.y(Math.floor(view.top / step) * step); y < view.height; y += step * view.scale) {
    pen.rect(0, Math.round(y), view.width, 1);
  }
  pen.fillStyle = view.grid;
  pen.fill();
}

export function paintTraces(pen, view, shapes) {
  for (const { segment, points } of shapes) {
    trace(pen, view, points);
    stroke(pen, look(segment.mode).colour, 1.4, 0.28);
  }
}

export function paintRoute(pen, view, shapes, chosen) {
  const lines = shapes.filter(({ points }) => points.length > 1);
  lines.sort((a, b) => (a.segment.id === chosen) - (b.segment.id === chosen));
  for (const { segment, points } of lines) {
    const width = segment.id === chosen ? 7 : 4.5;
    trace(pen, view, points);
    stroke(pen, view.halo, width + 3.5);
    pen.setLineDash(["unknown", "air"].includes(segment.mode) ? [2, 9] : []);
    stroke(pen, look(segment.mode).colour, width, chosen && segment.id !== chosen ? 0.35 : 1);
    pen.setLineDash([]);
  }
  for (const { segment, points, middle } of shapes) {
    const long = Math.hypot(points[0][0] - middle[0], points[0][1] - middle[1]) * view.scale > 26;
    if (long || points.length === 1 || segment.id === chosen) {
      stamp(
        pen,
        view,
        middle,
        sprite(segment.mode, segment.id === chosen ? 14 : points.length === 1 ? 8.5 : 11, view.halo),
      );
    }
  }
}

export function paintTracks(pen, view, tracks) {
  const rests = ({ event }) => event.mode === "still";
  const restingFirst = tracks.filter(rests).concat(tracks.filter((track) => !rests(track)));
  if (tracks.length > CROWD) return paintCrowd(pen, view, restingFirst);
  for (const track of tracks) paintTrail(pen, view, track);
  const radius = view.width < 600 && tracks.length > 40 ? 5 : 11;
  for (const { event, at } of restingFirst)
    stamp(pen, view, at, sprite(event.mode, event.mode === "still" ? 4 : radius, view.halo));
}

/** One stroke for each run of a mode, which fades towards the trail's old end. */
function paintTrail(pen, view, { trail, at }) {
  const points = [...trail.slice(0, -1).map(({ point }) => point), at];
  const ends = [points[0], at].flatMap(([x, y]) => [view.x(x), view.y(y)]);
  if (Math.hypot(ends[2] - ends[0], ends[3] - ends[1]) < 8) return; // the marker would cover it
  for (let first = 0, i = 1; i < trail.length; i++) {
    if (trail[i + 1]?.mode === trail[i].mode) continue;
    const fade = pen.createLinearGradient(...ends);
    fade.addColorStop(0, `${look(trail[i].mode).colour}40`);
    fade.addColorStop(0.7, look(trail[i].mode).colour);
    trace(pen, view, points.slice(first, i + 1));
    stroke(pen, fade, 3.5);
    first = i;
  }
}

/** Copies the dots' pixels by hand, since a call to the canvas for each would take most of a frame. */
function paintCrowd(pen, view, tracks) {
  const { width, height } = pen.canvas;
  if (sheet?.width !== width || sheet.height !== height) sheet = pen.createImageData(width, height);
  const [pixels, dots, ratio] = [new Uint32Array(sheet.data.buffer).fill(0), new Map(), devicePixelRatio];
  for (const { event, at } of tracks) {
    if (!dots.has(event.mode))
      dots.set(event.mode, pixelsOf(sprite(event.mode, event.mode === "still" ? 2 : 3, view.halo)));
    const { size, dot } = dots.get(event.mode);
    const left = Math.round(view.x(at[0]) * ratio - size / 2);
    const top = Math.round(view.y(at[1]) * ratio - size / 2);
    if (left < 0 || top < 0 || left + size > width || top + size > height) continue;
    for (let y = 0, from = 0; y < size; y++) {
      for (let x = 0, to = (top + y) * width + left; x < size; x++, from++, to++) {
        if (dot[from] >>> 24 > 200) pixels[to] = dot[from];
      }
    }
  }
  pen.putImageData(sheet, 0, 0);
}

function pixelsOf(canvas) {
  const size = canvas.width;
  return (canvas.pixels ??= {
    size,
    dot: new Uint32Array(canvas.getContext("2d").getImageData(0, 0, size, size).data.buffer),
  });
}
