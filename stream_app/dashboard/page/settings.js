// The modes that a person never takes.

import { empty, h, latestOnly, show } from "./dom.js";
import { address, personField } from "./frame.js";
import { named } from "./modes.js";

/** The source gives `people(prefix)`, `modes()`, `never(user)` and `ruleOut(user, modes)`. */
export function settingsView(source, fixedUser) {
  let [user, saving] = [null, Promise.resolve()];
  const [card, status] = [h("div.card"), h("p.note", { role: "status" })];
  const say = (text, tone = "quiet") => (show(status, text).dataset.tone = tone);
  const person = personField(source.people, "Person", (name) => (location.hash = address("settings", { user: name })));

  const load = latestOnly(async (isStale) => {
    const never = user != null && (await source.never(user));
    if (isStale()) return;
    if (!never) return show(card, empty("Nobody is chosen", "Type a person's name above."));
    const box = (value) =>
      h("label", null, h("input", { type: "checkbox", value, checked: never.includes(value), onchange }), named(value));
    const help = "Ticked modes are not detected from now on, on any device. Earlier segments stay as they are.";
    const legend = h("legend", null, h("h3", null, "Modes never used"), h("p.note", null, help));
    show(card, h("fieldset", null, legend, source.modes().map(box)), status);
  });

  function onchange({ target }) {
    const [whose, never] = [user, [...card.querySelectorAll(":checked")].map(({ value }) => value)];
    if (never.length === source.modes().length) {
      target.checked = false;
      return say("At least one mode must stay.", "bad");
    }
    say("Saving");
    // One after another, or an earlier list could arrive last.
    saving = saving
      .then(() => source.ruleOut(whose, never))
      .then(
        (isDone) => say(isDone ? "Saved." : "Sent. It will hold once a worker has reached it."),
        (error) => {
          target.checked = !target.checked;
          say(`Not saved: ${error.message}.`, "bad");
        },
      );
  }

  function open(parameters) {
    user = fixedUser ?? parameters.user;
    person.input.value = user ?? "";
    say("");
    load();
  }

  const title = h("div.title", null, h("h2", null, "Settings"), !fixedUser && person.element);
  return { element: h("section.sheet", { id: "settings" }, title, card), open };
}
