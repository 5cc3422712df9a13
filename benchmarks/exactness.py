"""Replay files through Kafka into two workers, kill one midway, and compare the topic with `underway label`.

python -m benchmarks.exactness FILE... [--model DIR]
"""

import argparse
import json
import subprocess
import sys

from benchmarks import rig
from tests.support import UNDERWAY, distinct, eventually


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = ["--model", arguments.model] if arguments.model else []
    labelled = subprocess.check_output([UNDERWAY, "label", *arguments.files, *model])
    expected = distinct(map(json.loads, labelled.splitlines()))

    with rig.services() as services, services.deployment() as deployment:
        assert deployment.start("replay", *arguments.files).wait() == 0
        count = deployment.size()
        victim, survivor = deployment.start("worker", *model), deployment.start("worker", *model)
        eventually(lambda: "Took over" in victim.output() and deployment.committed() >= count // 3, timeout_s=900)
        killed_at, spent_s = deployment.committed(), rig.cpu_s(victim)
        victim.kill()
        restarted = deployment.start("worker", *model)
        rig.caught_up(deployment, count)
        spent_s += rig.cpu_s(survivor, restarted, services.redis.process)
        events = deployment.read("segments")

    found = distinct(events)
    differing = sum(found.get(key) != expected.get(key) for key in found.keys() | expected.keys())
    print(f"{count:,} messages; one of two workers killed after {killed_at:,}")
    print(f"{len(found):,} events on the topic, {len(events) - len(found)} repeats; {differing} differ from label's")
    print(f"{count / spent_s:,.0f} fixes per CPU-second of the workers and Redis, three start-ups included")
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
