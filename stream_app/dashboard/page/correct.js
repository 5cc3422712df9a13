// The buttons under a chosen segment that correct or confirm its mode.

import { h, show } from "./dom.js";
import { badge, look } from "./modes.js";

/** The source gives `modes()`, and `correct(segment, mode)`, which says whether that has taken effect yet. */
export function correction(source, segment, onchange) {
  const status = h("small", { role: "status" });
  const say = (text, tone = "quiet") => (show(status, text).dataset.tone = tone);

  async function choose(mode) {
    say("Saving");
    try {
      say((await source.correct(segment, mode)) ? "Saved." : "Sent. It will show once a worker has reached it.");
    } catch (error) {
      return say(`Not saved: ${error.message}.`, "bad");
    }
    onchange();
  }

  function button(mode) {
    const [name, isCurrent] = [look(mode).name, mode === segment.mode];
    const attributes = {
      value: mode,
      "aria-current": isCurrent,
      "aria-label": isCurrent ? `Confirm ${name}` : `Change to ${name}`,
      onclick: () => choose(mode),
    };
    return h("button", attributes, badge(mode), h("span", null, name));
  }

  const question = segment.detected_mode ? "Change it" : "Confirm or correct the mode";
  return h(
    "div.correction",
    { role: "group", "aria-label": question },
    h("small", { "aria-hidden": "true" }, question),
    h("div", null, [...new Set([...source.modes(), "air", segment.mode, "unknown"])].map(button)),
    status,
  );
}
