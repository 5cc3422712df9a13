// The parts that describe a segment, in the feed and in a day.

import { h, icon } from "./dom.js";
import { clock, distance, duration, percent } from "./format.js";
import { look } from "./modes.js";

const DOUBTFUL = 0.6;

export const measures = (segment) =>
  [segment.mode !== "still" && distance(segment.distance_m), duration(segment.duration_s)].filter(Boolean).join(" · ");

export const span = (segment) => `${clock(segment.start)}–${clock(segment.end)}`;

/** Only a learned mode has a confidence worth showing. */
export function certainty({ mode, detected_mode, confidence }) {
  if (detected_mode) {
    const title = detected_mode === mode ? "Confirmed" : "Corrected";
    return h("span.certainty", { title, "data-tone": "good" }, icon("M5 12.5l4.5 4.5 9.5-10"), h("span.unseen", null, title));
  }
  if (["still", "air", "unknown"].includes(mode)) return null;
  const attributes = {
    title: "Confidence",
    "data-doubtful": confidence < DOUBTFUL,
    style: { "--share": percent(confidence) },
  };
  return h("span.certainty", attributes, percent(confidence), h("span.unseen", null, " confidence"), h("i"));
}

/** What else it might have been. */
export function alternatives({ mode, detected_mode, probabilities }) {
  if (detected_mode) return detected_mode === mode ? "confirmed" : `detected as ${look(detected_mode).name.toLowerCase()}`;
  if (mode === "unknown") return "too little to go on";
  const others = Object.entries(probabilities ?? {}).filter(([other, share]) => other !== mode && share >= 0.1);
  const named = others
    .sort((a, b) => b[1] - a[1])
    .slice(0, 2)
    .map(([other, share]) => `${look(other).name.toLowerCase()} ${percent(share)}`);
  return named.length ? `or ${named.join(", ")}` : null;
}
