// The modal split by distance, time and estimated emissions.

import { empty, figure, h, icon, latestOnly, show } from "./dom.js";
import { count, distance, duration, mass, midnight, number, percent, sum } from "./format.js";
import { address, personField } from "./frame.js";
import { look, named, tint } from "./modes.js";

const PERIODS = { today: ["Today", 0], week: ["7 days", 6], month: ["30 days", 29], all: ["All", null] };
const MEASURES = [
  ["Distance", (total) => total.distance_m, distance],
  ["Time", (total) => total.duration_s, duration],
  ["CO₂e", (total) => total.co2_g, mass],
];

/** The source gives `people(prefix)`, `now()` and `totals(user, from)`. */
export function splitView(source, fixedUser) {
  let [user, period] = [null, "all"];
  const [periods, body] = [h("div.choices", { role: "group", "aria-label": "Period" }), h("div.cards")];
  const person = personField(
    source.people,
    "Everyone",
    (name) => (location.hash = address("split", { user: name, period })),
  );

  const refresh = latestOnly(async (isStale) => {
    const days = PERIODS[period][1];
    const totals = await source.totals(user, days === null ? null : midnight(source.now(), -days));
    if (!isStale()) show(body, splitCards(totals));
  });

  function open(parameters) {
    [user, period] = [
      fixedUser ?? parameters.user,
      Object.hasOwn(PERIODS, parameters.period) ? parameters.period : "all",
    ];
    person.input.value = user ?? "";
    const link = ([name, [label]]) =>
      h("a", { href: address("split", { user, period: name }), "aria-current": name === period }, label);
    show(periods, Object.entries(PERIODS).map(link));
    refresh();
  }

  return { element: splitSheet(body, !fixedUser && person.element, periods), open, refresh };
}

export const splitSheet = (body, ...controls) =>
  h("section.sheet", { id: "split" }, h("div.title", null, h("h2", null, "Modal split"), controls), body);

export function splitCards({ modes, co2_source }) {
  const moving = modes.filter(({ mode }) => mode !== "still");
  if (!moving.length)
    return h("div.card", null, empty("No travel in this period", "Stays do not count towards the split."));
  const [metres, seconds, grams] = MEASURES.map(([, value]) => sum(moving, value));
  const stays = modes.find(({ mode }) => mode === "still");
  const rated = moving.filter(({ co2_g }) => co2_g !== null);
  const ratedKm = sum(rated, (total) => total.distance_m) / 1000;
  const factors = rated.map(({ mode, co2_g_per_km }) => `${look(mode).name.toLowerCase()} ${number(co2_g_per_km, 1)}`);
  return [
    h(
      "div.card.figures",
      null,
      figure(
        "Distance",
        distance(metres),
        count(
          sum(moving, (total) => total.segments),
          "segment",
        ),
      ),
      figure("Travel time", duration(seconds), stays && `and ${duration(stays.duration_s)} in stays`),
      figure("Estimated CO₂e", mass(grams), ratedKm ? `${number(grams / ratedKm)} g a kilometre` : null),
    ),
    h(
      "div.card.shares",
      null,
      MEASURES.map(([name, value]) => shares(name, moving, value)),
    ),
    h(
      "div.card",
      null,
      h(
        "table.numbers",
        null,
        h(
          "thead",
          null,
          h(
            "tr",
            null,
            ["Mode", ...MEASURES.map(([name]) => name)].map((name) => h("th", null, name)),
          ),
        ),
        h(
          "tbody",
          null,
          moving.map((total) => tableRow(total, [metres, seconds, grams])),
        ),
      ),
    ),
    h(
      "p.note",
      null,
      `Emissions are distance times grams of CO₂ equivalent for a passenger and kilometre: ${factors.join(", ")}. Source: ${co2_source}.`,
    ),
  ];
}

function shares(name, totals, value) {
  const whole = sum(totals, value);
  const part = (total) => {
    const share = percent(value(total) / whole);
    const attributes = {
      title: `${look(total.mode).name} ${share}`,
      style: { ...tint(total.mode), flex: `${value(total) / whole} 0 0` },
    };
    return h("span", attributes, icon(look(total.mode).path), h("b", null, share));
  };
  return [h("h3", null, name), h("div.bar", { "aria-hidden": "true" }, totals.filter(value).map(part))];
}

function tableRow(total, wholes) {
  const cells = MEASURES.map(([, value, format], i) =>
    value(total) === null
      ? h("td", { title: "No emission factor" }, "–", h("small"))
      : h("td", null, format(value(total)), h("small", null, percent(value(total) / (wholes[i] || 1)))),
  );
  return h("tr", { "data-mode": total.mode }, h("th", { scope: "row" }, named(total.mode)), cells);
}
