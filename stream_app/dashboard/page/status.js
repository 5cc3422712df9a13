// Throughput, lag, rejections and storage for operators, and each device's state for everyone.

import { empty, figure, h, latestOnly, show, svg } from "./dom.js";
import { ago, bytes, count, number, rough, sum, who } from "./format.js";
import { address, personField } from "./frame.js";

const STATES = {
  rejected: ["Rejected", "bad"],
  coarse: ["Too coarse", "bad"],
  sparse: ["Too sparse", "warn"],
  no_fixes: ["No fixes yet", "warn"],
  silent: ["Silent", "quiet"],
  starting: ["Starting", "quiet"],
  ok: ["Reporting", "good"],
};
const RECENT_STEPS = 3;

/** The source gives `people(prefix)`, `status()` and `devices(user, cursor)`. */
export function statusView(source, fixedUser) {
  let [user, cursor] = [null, null];
  const [workers, devices] = [h("div.cards.across"), h("div.card", { id: "devices" })];
  const person = personField(source.people, "Everyone", (name) => (location.hash = address("status", { user: name })));

  const refresh = latestOnly(async (isStale) => {
    const [status, page] = await Promise.all([!fixedUser && source.status(), source.devices(user, cursor)]);
    if (isStale()) return;
    if (status) show(workers, workerCards(status), storageCard(status.storage));
    const rank = ({ state }) => Object.keys(STATES).indexOf(state);
    const links = [
      cursor && h("a", { href: "#status" }, "First page"),
      page.next && h("a", { href: address("status", { cursor: page.next }) }, "Next page"),
    ];
    show(
      devices,
      page.items.length
        ? h("ul.devices", null, page.items.sort((a, b) => rank(a) - rank(b)).map(deviceRow))
        : empty("No devices", "Add a phone with ", h("code", null, "underway users add NAME"), "."),
      links.some(Boolean) && h("p.pages", null, links),
    );
  });

  function open(parameters) {
    ({ user, cursor } = parameters);
    person.input.value = user ?? "";
    refresh();
  }

  const title = (text, ...more) => h("div.title", null, h("h2", null, text), more);
  const element = h(
    "section.sheet",
    { id: "status" },
    !fixedUser && [title("Processing"), workers],
    title("Devices", !fixedUser && person.element),
    devices,
  );
  return { element, open, refresh };
}

function workerCards({ step_s, fixes, segments, rejected, rejected_by_reason, lag_by_partition }) {
  const rate = (steps) => sum(steps.slice(-RECENT_STEPS), Number) / (RECENT_STEPS * step_s);
  const lags = Object.values(lag_by_partition);
  const unattended = lags.filter((lag) => lag === null).length;
  const attended = lags.length - unattended;
  const reasons = Object.entries(rejected_by_reason);
  const problem = !attended
    ? "No worker is reporting."
    : unattended
      ? `No worker for ${count(unattended, "partition")}.`
      : null;
  return [
    h("div.card", null, figure("Fixes a second", rough(rate(fixes))), chart(fixes, step_s)),
    h("div.card", null, figure("Segments a minute", rough(60 * rate(segments))), chart(segments, step_s)),
    h(
      "div.card",
      { id: "lag" },
      figure(
        "Lag",
        attended ? number(sum(lags, Number)) : "–",
        attended ? `records waiting in ${count(attended, "partition")}` : null,
      ),
      problem ? h("p.problem", null, problem) : h("p.note", null, "Every partition has a worker."),
    ),
    h(
      "div.card",
      { id: "rejections" },
      figure(
        "Rejected",
        number(sum(reasons, ([, many]) => many)),
        reasons.map(([reason, many]) => `${reason.replaceAll("_", " ")} ${number(many)}`).join(", "),
      ),
      chart(rejected, step_s),
    ),
  ];
}

function storageCard({ memory_bytes, limit_bytes, disk_bytes, is_full }) {
  return h(
    "div.card",
    { id: "storage" },
    figure("Redis holds", bytes(memory_bytes), limit_bytes ? `of ${bytes(limit_bytes)} of memory` : "in memory"),
    is_full
      ? h("p.problem", null, "Redis is full. Processing waits, and loses nothing, until you raise its maxmemory.")
      : disk_bytes && h("p.note", null, `${bytes(disk_bytes)} on disk`),
  );
}

function chart(values, stepS) {
  const top = Math.max(...values, 1);
  const line = `M${values.map((value, i) => `${i} ${39 - (37 * value) / top}`).join("L")}`;
  const attributes = { viewBox: `0 0 ${values.length - 1} 40`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const drawing = svg(
    "svg",
    attributes,
    svg("path", { class: "area", d: `${line}V40H0z` }),
    svg("path", { class: "line", d: line }),
  );
  return h("div.chart", null, drawing, h("small", null, `last ${(values.length * stepS) / 60} minutes`));
}

function deviceRow(device) {
  const { user, state, advice, last_heard, last_rejection: rejection } = device;
  const [label, tone] = STATES[state];
  return h(
    "li",
    { "data-state": state },
    h("a", { href: address("day", { user }) }, h("bdi", null, who(device))),
    h("span.pill", { "data-tone": tone }, label),
    h("p", null, advice, rejection && h("small", null, `Rejected ${ago(rejection.at)}: ${rejection.detail}`)),
    h("time", null, last_heard ? ago(last_heard) : ""),
  );
}
