"""The `worker` command, on real Kafka and Redis."""

import asyncio
import subprocess
import time
import urllib.error
import urllib.request

import pytest
import redis as redis_py
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete

from scripts import services
from stream_app.engine.fixes import Fixes
from stream_app.kafka.clients import connected
from stream_app.simulation import everyday_phone, journey, simulate
from stream_app.wire import Message, to_messages
from tests.support import UNDERWAY, distinct, events_of, eventually

WALK = journey([("walk", 240)], user="a").fixes


@pytest.fixture
def start_worker(deployment, moisp_folder):
    return lambda *flags: deployment.start("worker", "--model", moisp_folder, *flags)


def crowd(count=30, seed=0):
    fixes = simulate(count, duration_s=3600, phone=everyday_phone, stay_s=(400, 900), seed=seed).fixes
    return fixes, to_messages(Fixes.joined([fixes, fixes.ends()]).by_time())


def ended(fixes):
    return to_messages(Fixes.joined([fixes, fixes.ends()]))


def refusal(process):
    assert process.wait(90) == 1
    assert "Traceback" not in process.output()
    return process.output().splitlines()[-1]


def stop(worker):
    worker.terminate()
    assert worker.wait(30) == 0


def get(port, path, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""


def test_two_workers_one_killed_midway_give_the_segments_of_label(deployment, start_worker, moisp):
    fixes, messages = crowd()
    third = len(messages) // 3
    first, second = start_worker(), start_worker()
    deployment.publish(messages[:third])
    eventually(lambda: "Took over" in first.output() and "Took over" in second.output())
    deployment.publish(messages[third : 2 * third])
    first.kill()
    restarted = start_worker()
    deployment.publish(messages[2 * third :])
    deployment.expect(events_of(moisp, fixes))
    eventually(lambda: deployment.committed() == len(messages))
    assert {event["type"] for event in deployment.read("live")} == {"live"}
    for worker in (second, restarted):
        stop(worker)
        assert "Traceback" not in worker.output()


def test_replay_and_tail(deployment, start_worker, moisp_folder, tmp_path):
    track = tmp_path / "track.jsonl"
    track.write_bytes(b"\n".join(message.value for message in to_messages(WALK)))
    tail = deployment.start("tail")
    start_worker()
    eventually(lambda: "Waiting" in tail.output())
    assert deployment.run("replay", track, "--speed", 200).returncode == 0
    eventually(lambda: '"type":"trip"' in tail.output())
    labelled = subprocess.check_output([UNDERWAY, "label", track, "--model", moisp_folder], text=True)
    assert tail.output().splitlines()[1:] == labelled.splitlines()


def test_bad_input_and_aborted_transactions_stop_nothing(deployment, start_worker, moisp):
    async def abort():
        async with connected(AIOKafkaProducer, deployment.broker, transactional_id=deployment.broker.topic_prefix) as p:
            await p.begin_transaction()
            for message in ended(journey([("bike", 100)], user="aborted").fixes):
                await p.send(deployment.broker.topic("fixes"), message.value, message.key)
            await p.flush()
            await p.abort_transaction()

    poison = [b"{", b"\xff\xfe", b"[" * 100_000, b"\x00" * 600_000, b'{"time":1790000000,"lat":0,"lon":0}']
    deployment.publish([Message("fixes", b"a", value) for value in poison])
    asyncio.run(abort())
    deployment.publish([message._replace(key=None, partition=1) for message in ended(WALK)])
    start_worker()
    deployment.expect(events_of(moisp, WALK))
    reasons = [event["reason"] for event in deployment.read("rejected")]
    assert reasons == ["malformed", "malformed", "malformed", "too_large", "invalid_position"]


def test_the_timer_closes_a_silent_track_but_not_one_in_the_backlog(deployment, start_worker, moisp):
    fixes, messages = crowd(10)
    an_hour_ago = int(time.time() - 3600) * 1000
    deployment.publish([message._replace(timestamp_ms=an_hour_ago) for message in to_messages(WALK) + messages])
    start_worker()
    eventually(lambda: any(event["user"] == "a" and event["type"] == "trip" for event in deployment.read("segments")))
    events = deployment.read("segments")
    assert [event["closed_by"] for event in events if event["user"] == "a" and "mode" in event][-1] == "silence"
    assert distinct(event for event in events if event["user"] != "a") == distinct(events_of(moisp, fixes))


def test_health_fails_while_redis_is_down_and_nothing_is_lost(deployment, start_worker, moisp, tmp_path):
    fixes, messages = crowd(5)
    port = services.free_port()
    with services.Redis(tmp_path, "--appendonly", "yes") as own:
        deployment.redis_url = own.url
        deployment.publish(messages[: len(messages) // 2])
        worker = start_worker("--metrics-port", port, "--metrics-token", "sesame", "--stuck-s", 5)
        eventually(lambda: deployment.committed() == len(messages) // 2)
        eventually(lambda: get(port, "/health")[0] == 200)
        own.stop()
        deployment.publish(messages[len(messages) // 2 :])
        eventually(lambda: get(port, "/health")[0] == 503)
        own.start()
        deployment.expect(events_of(moisp, fixes))
        eventually(lambda: get(port, "/health")[0] == 200)
    assert "Redis is unavailable" in worker.output()
    assert get(port, "/metrics")[0] == get(port, "/metrics", Authorization="Bearer wrong")[0] == 401
    assert f"underway_fixes_total {len(messages)}" in get(port, "/metrics", Authorization="Bearer sesame")[1]


def test_a_resized_or_recreated_topic_is_refused_until_drained(deployment, start_worker, moisp, moisp_folder):
    topic = deployment.broker.topic("fixes")
    later, last = (journey([("walk", 240)], user=user).fixes for user in "bc")
    deployment.publish(to_messages(WALK))
    worker = start_worker()
    eventually(lambda: deployment.committed() == len(WALK))
    deployment.admin(lambda admin: admin.create_partitions({topic: NewPartitions(5)}))
    assert "3 partitions to 5" in refusal(worker)
    assert deployment.run("drain", "--model", moisp_folder).returncode == 0
    deployment.publish(to_messages(later))
    worker = start_worker()
    eventually(lambda: deployment.committed() == len(WALK) + len(later))
    stop(worker)

    deployment.admin(lambda admin: admin.delete_topics([topic]))
    eventually(lambda: topic not in deployment.admin(lambda admin: admin.list_topics()))
    deployment.publish(ended(last))
    assert "recreated" in refusal(start_worker())
    assert deployment.run("drain", "--model", moisp_folder).returncode == 0
    start_worker()
    deployment.expect(events_of(moisp, Fixes.joined([WALK, later, last])))


def test_lost_input_or_state_is_refused_until_accepted(deployment, start_worker, redis):
    messages = [message._replace(partition=0) for message in ended(WALK)]
    deployment.publish(messages[:50])
    worker = start_worker()
    eventually(lambda: deployment.committed() == 50)
    stop(worker)
    deployment.publish(messages[50:])
    first = TopicPartition(deployment.broker.topic("fixes"), 0)
    deployment.admin(lambda admin: admin.delete_records({first: RecordsToDelete(80)}))
    assert "offsets 50 to 79" in refusal(start_worker())
    worker = start_worker("--accept-loss")
    eventually(lambda: deployment.committed() == len(messages))
    stop(worker)
    assert deployment.read("segments")

    client = redis_py.Redis.from_url(redis.url)
    client.delete(*client.keys(f"{{{deployment.broker.topic_prefix}*"))
    assert "Redis has lost the state" in refusal(start_worker())


def test_tls_and_sasl(deployment, start_worker, moisp, kafka):
    login = ["--broker", kafka.secure_address, "--sasl-mechanism", "PLAIN", "--sasl-user", "worker", "--sasl-password"]
    deployment.publish(ended(WALK))
    assert "--tls" in refusal(start_worker(*login, "secret"))  # the certificate is not trusted
    assert "--sasl" in refusal(start_worker(*login, "wrong", "--tls-ca", kafka.authority))
    start_worker(*login, "secret", "--tls-ca", kafka.authority)
    deployment.expect(events_of(moisp, WALK))


@pytest.mark.parametrize(
    ("flag", "value", "advice"),
    [
        ("--broker", "127.0.0.1:{}", "make kafka"),
        ("--redis", "redis://:hunter2@127.0.0.1:{}", "redis-server"),
        ("--redis", "127.0.0.1:{}", "takes a URL"),
        ("--model", "nowhere", "underway train"),
    ],
)
def test_what_is_missing_is_said_in_one_line(start_worker, flag, value, advice):
    worker = start_worker(flag, value.format(services.free_port()))
    assert advice in refusal(worker)
    assert len(worker.output().splitlines()) == 1
    assert "hunter2" not in worker.output()
