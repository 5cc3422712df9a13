// The HTTP API, as the views want it.

const SILENT_MS = 25_000; // the server speaks every ten seconds, so the connection is dead
const RETRY_MS = 1500;

async function request(path, parameters = {}, options = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  const response = await fetch(`api/${path}?${query}`, { ...options, signal: AbortSignal.timeout(SILENT_MS) });
  if (response.status === 401) location.replace("signin");
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `the server answered ${response.status}`);
}

export const get = async (path, parameters) => (await request(path, parameters)).json();

/** Whether the change has taken effect. If not, it will. */
async function change(method, path, user, body) {
  const headers = { "Content-Type": "application/json", "X-Underway": "1" };
  return (await request(path, { user }, { method, headers, body: JSON.stringify(body) })).status === 200;
}

const iso = (time) => (time == null ? null : new Date(time).toISOString());
const one = async (parameters) => (await get("segments", { ...parameters, limit: 1 })).items[0];

export const server = (about) => ({
  now: () => Date.parse(about().now),
  modes: () => about().modes,
  correct: ({ user, id }, mode) => change("POST", "corrections", user, { id, mode }),
  never: async (user) => (await get("preferences", { user })).never,
  ruleOut: (user, never) => change("PUT", "preferences", user, { never }),
  // The list goes on after its cursor, so the name itself is found by asking for what follows a little less.
  people: async (prefix) => (await get("users", { cursor: justBefore(prefix), limit: 50 })).items,
  last: (user, before) => one({ user, to: iso(before), order: "newest" }),
  first: (user, from) => one({ user, from: iso(from) }),
  totals: (user, from) => get("totals", { user, from: iso(from) }),
  status: () => get("status"),
  devices: (user, cursor) => get("devices", { user, cursor }),
  async segments(user, from, to) {
    const [found, period] = [[], { user, from: iso(from), to: iso(to), limit: 1000 }];
    for (let page = {}; page.next !== null; found.push(...page.items))
      page = await get("segments", { ...period, cursor: page.next });
    return found;
  },
});

function justBefore(text) {
  const letters = [...text];
  const last = letters.pop()?.codePointAt(0);
  return last ? letters.join("") + String.fromCodePoint(last - 1, 0x10ffff) : null;
}

/**
 * Follows the events up to an erasure, and resolves then. That names nobody, so the caller has to start afresh.
 * EventSource gives up on an error status and misses a dead line, so we reconnect.
 */
export async function follow(after, { segment, live, connected }) {
  for (;;) {
    const source = new EventSource(`api/events?after=${after}`);
    let timer;
    const isErasure = await new Promise((resolve) => {
      const watch = () => (timer = setTimeout(resolve, SILENT_MS));
      const handlers = { segment, live, erased: () => resolve(true), ready: () => connected(true) };
      for (const [name, handle] of Object.entries(handlers)) {
        source.addEventListener(name, (event) => {
          after = event.lastEventId || after;
          clearTimeout(timer);
          watch();
          handle(JSON.parse(event.data));
        });
      }
      source.onerror = () => resolve(false);
      watch();
    });
    source.close();
    clearTimeout(timer);
    if (isErasure) return;
    connected(false);
    await pause();
  }
}

export const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
