// The page that `underway label` writes: the dashboard's day and split, over segments that the file holds.

import { dayView } from "./day.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { createFrame } from "./frame.js";
import { splitCards, splitSheet } from "./split.js";

const { segments, totals, tiles } = JSON.parse(document.getElementById("data").textContent);
const byUser = Map.groupBy(segments, ({ user }) => user);
const starting = (user, from = -Infinity, to = Infinity) =>
  (byUser.get(user) ?? []).filter(({ start }) => Date.parse(start) >= from && Date.parse(start) < to);

const source = {
  now: Date.now,
  people: (prefix) => [...byUser.keys()].filter((user) => user.startsWith(prefix)).slice(0, 50),
  segments: starting,
  first: (user, from) => starting(user, from)[0],
  last: (user, before) => starting(user, undefined, before).at(-1),
};

createFrame(
  {
    day: dayView(source, tiles, byUser.size === 1 ? segments[0].user : null),
    split: { element: splitSheet(h("div.cards", null, splitCards(totals))) },
  },
  h("span.note", null, count(segments.length, "segment")),
);
