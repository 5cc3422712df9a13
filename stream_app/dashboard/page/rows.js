// The parts that describe a segment, in the feed and in a day.

import { h } from "./dom.js";
import { clock, distance, duration, percent } from "./format.js";
import { look } from "./modes.js";

const DOUBTFUL = 0.6;

export const measures = (segment) =>
  [segment.mode !== "still" && distance(segment.distance_m), duration(segment.duration_s)].filter(Boolean).join(" · ");

export const span = (segment) => `${clock(segment.start)}–${clock(segment.end)}`;

/** Only a learned mode has a confidence worth showing. */
export function certainty({ mode, confidence }) {
  if (["still", "air", "unknown"].includes(mode)) return null;
  const attributes = {
    title: "Confidence",
    "data-doubtful": confidence < DOUBTFUL,
    style: { "--share": percent(confidence) },
  };
  return h("span.certainty", attributes, percent(confidence), h("span.unseen", null, " confidence"), h("i"));
}

export function alternatives({ mode, probabilities }) {
  const others = Object.entries(probabilities ?? {}).filter(([other, share]) => other !== mode && share >= 0.1);
  const named = others
    .sort((a, b) => b[1] - a[1])
    .slice(0, 2)
    .map(([other, share]) => `${look(other).name.toLowerCase()} ${percent(share)}`);
  return named.length ? `or ${named.join(", ")}` : null;
}
