"""Fixes per CPU-second of `underway up` and its Redis, from `/ingest/json` to stored segments.

python -m benchmarks.one_machine
"""

import redis

from benchmarks import rig
from stream_app.store.private import PrivateRedis
from stream_app.wire import to_messages
from tests.gateway.senders import bearer
from tests.server.servers import Server, data_folder
from tests.support import eventually

FIXES_EACH, INTERVAL_S, IN_REQUEST = 500, 5, 2000


def rate(users: int) -> float:
    fixes = rig.crowd(users, FIXES_EACH, INTERVAL_S)
    values = [message.value for message in to_messages(fixes)]
    bodies = [b"[%b]" % b",".join(values[first : first + IN_REQUEST]) for first in range(0, len(values), IN_REQUEST)]
    with data_folder() as folder, Server("up", "--data", folder) as server:
        headers = bearer(server.enrol("backend", role="service")["token"])
        store, processes = redis.Redis.from_url(PrivateRedis(folder).url), [server.process, *server.children()]
        before_s = rig.cpu_s(*processes)
        server.send({"method": "POST", "url": "/ingest/json", "content": body, "headers": headers} for body in bodies)
        eventually(lambda: not store.xlen("{underway:0}:input"))
        spent_s = rig.cpu_s(*processes) - before_s
        assert server.operator.get("/api/feed").json()["items"]
        server.interrupt()
    return len(fixes) / spent_s


if __name__ == "__main__":
    rates = {users: rate(users) for users in (100, 1000, 10_000)}
    for users, fixes_per_s in rates.items():
        print(f"{users:6,} users{fixes_per_s:10,.0f} fixes per CPU-second")
