// The dashboard.

import { dayView } from "./day.js";
import { empty, h, show } from "./dom.js";
import { createFrame } from "./frame.js";
import { liveView } from "./live.js";
import { follow, get, pause, server } from "./server.js";
import { settingsView } from "./settings.js";
import { splitView } from "./split.js";
import { statusView } from "./status.js";

const REFRESH_MS = 3000;
const DEMOS = { simulated: "Simulated travellers", replayed: "Replayed files" };

async function signOut() {
  await fetch("api/session", { method: "DELETE", headers: { "X-Underway": "1" } });
  location.replace("signin");
}

function start(session, about) {
  const fixedUser = session.role === "operator" ? null : session.name;
  const source = server(() => about);
  const live = liveView(about.tiles);
  const connection = h("span.pill", { id: "connection", role: "status", "data-tone": "quiet" }, "Connecting");
  const frame = createFrame(
    {
      live,
      day: dayView(source, about.tiles, fixedUser),
      split: splitView(source, fixedUser),
      status: statusView(source, fixedUser),
      settings: settingsView(source, fixedUser),
    },
    about.demo && h("span.demo", null, DEMOS[about.demo]),
    connection,
    h("button.plain", { onclick: signOut, title: `Signed in as ${session.name}` }, "Sign out"),
  );

  function connected(is) {
    const [text, tone] = is ? ["Live", "good"] : ["Reconnecting", "warn"];
    if (connection.textContent !== text) show(connection, text).dataset.tone = tone;
  }

  async function refresh() {
    try {
      if (!document.hidden) [about] = await Promise.all([get("about"), frame.refresh()]);
    } catch (error) {
      console.warn(error); // the header already says that we are reconnecting
    }
    setTimeout(refresh, REFRESH_MS);
  }

  async function listen() {
    for (;;) {
      const recent = await get("feed", { limit: 400 }).catch(console.warn);
      live.clear();
      if (!recent) {
        connected(false);
        await pause();
        continue;
      }
      for (const segment of recent.items.reverse()) live.close(segment, false);
      await follow(recent.resume, { segment: live.close, live: live.move, connected });
      frame.refresh()?.catch(console.warn);
    }
  }

  listen();
  setTimeout(refresh, REFRESH_MS);
}

function load() {
  const retry = () => {
    show(document.body, empty("The server is not answering", "Trying again."));
    setTimeout(load, REFRESH_MS);
  };
  get("session")
    .then((session) => Promise.all([session, get("about")]))
    .then((answers) => start(...answers), retry);
}

load();
