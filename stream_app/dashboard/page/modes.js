// Each mode's name, colour and drawing. The colours are Okabe and Ito's, and never stand without a drawing or a name.

import { h, icon } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const [DARK, LIGHT] = ["#10202c", "#ffffff"];

const MODES = new Map(
  [
    [
      "walk",
      "Walk",
      "#009e73",
      LIGHT,
      `${ring(13, 4, 1.2)}M12.5 8.5l-1.5 5.5 3.5 3v4.5M11 14l-1 4-2.5 3.5M7 12.5l1.5-3 4-1 2 3.5 3 1`,
    ],
    [
      "bike",
      "Bike",
      "#56b4e9",
      DARK,
      `${ring(5.5, 16, 3.5)}${ring(18.5, 16, 3.5)}M5.5 16l4-7 3 7 4-6M18.5 16l-3-10H13M8 8.5h3`,
    ],
    ["bus", "Bus", "#e69f00", DARK, "M3 17V8q0-2 2-2h13q2 0 2.5 2l.5 4v5zM3 12h18M9 6v6M15 6v6M7 17v2.5M17 17v2.5"],
    [
      "car",
      "Car",
      "#0072b2",
      LIGHT,
      "M4 17v-5l2.5-6h11l2.5 6v5zM4 11.5h16M6.5 17v2.5M17.5 17v2.5M7.5 14.3h.5M16 14.3h.5",
    ],
    [
      "rail",
      "Rail",
      "#cc79a7",
      DARK,
      "M6 14V6q0-3 3-3h6q3 0 3 3v8q0 3-3 3H9q-3 0-3-3M6 10h12M9.3 13.5h.2M14.5 13.5h.2M9 17l-2.5 4M15 17l2.5 4",
    ],
    ["air", "Air", "#d55e00", LIGHT, "M12 3v17M3.5 14.5L12 9l8.5 5.5M8.5 21l3.5-2.5 3.5 2.5"],
    ["still", "Stay", "#768394", LIGHT, "M9.5 7.5v9M14.5 7.5v9"],
    ["unknown", "Unknown", "#b9c1cb", DARK, "M8.5 9q0-3.5 3.5-3.5t3.5 3.2q0 2-2 3t-1.5 3M12 18.5v.2"],
  ].map(([mode, name, colour, ink, path]) => [mode, { name, colour, ink, path }]),
);
const SPARE = ["#f0e442", "#ddcc77", "#44aa99", "#99ddff"]; // for modes that users have trained

export const ORDER = [...MODES.keys()];

export function look(mode) {
  const spare = () => SPARE[[...mode].reduce((hash, letter) => hash + letter.codePointAt(0), 0) % SPARE.length];
  return MODES.get(mode) ?? { name: mode, colour: spare(), ink: DARK, path: ring(12, 12, 4) };
}

export const tint = (mode) => ({ "--mode": look(mode).colour, "--on-mode": look(mode).ink });
export const badge = (mode) => h("span.badge", { style: tint(mode) }, icon(look(mode).path));
export const named = (mode) => h("span.named", null, badge(mode), look(mode).name);
