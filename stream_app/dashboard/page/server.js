// The HTTP API, as the views want it.

const SILENT_MS = 25_000; // the server speaks every ten seconds, so the connection is dead
const RETRY_MS = 1500;

export async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  const response = await fetch(`api/${path}?${query}`, { signal: AbortSignal.timeout(SILENT_MS) });
  if (response.status === 401) location.replace("signin");
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

const iso = (time) => (time == null ? null : new Date(time).toISOString());
const one = async (parameters) => (await get("segments", { ...parameters, limit: 1 })).items[0];

export const server = (now) => ({
  now,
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

/** Follows the events for ever. EventSource gives up on an error status and misses a dead line, so we reconnect. */
export function follow(after, { segment, live, connected }) {
  const source = new EventSource(`api/events?after=${after}`);
  let timer = setTimeout(retry, SILENT_MS);

  function retry() {
    source.close();
    clearTimeout(timer);
    connected(false);
    setTimeout(() => follow(after, { segment, live, connected }), RETRY_MS);
  }

  for (const [name, handle] of Object.entries({ segment, live, ready: () => connected(true) })) {
    source.addEventListener(name, (event) => {
      after = event.lastEventId || after;
      clearTimeout(timer);
      timer = setTimeout(retry, SILENT_MS);
      handle(JSON.parse(event.data));
    });
  }
  source.onerror = retry;
}
