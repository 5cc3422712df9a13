"""What `underway serve` and `underway up` are made of."""

import logging
import shlex
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from platformdirs import user_data_path

from stream_app.dashboard.display import Display
from stream_app.engine.method import Model
from stream_app.errors import UnderwayError
from stream_app.kafka.broker import Broker
from stream_app.kafka.publisher import publisher
from stream_app.server.address import Address, is_loopback
from stream_app.server.plan import Plan
from stream_app.server.running import Job, run_site
from stream_app.server.scrubbing import Scrubber
from stream_app.server.sessions import sign_in_link
from stream_app.server.site import Site
from stream_app.store.connection import Client, connect
from stream_app.store.directory import Directory
from stream_app.store.history import History
from stream_app.store.input import InputStream
from stream_app.store.private import PrivateRedis, require_durable
from stream_app.store.size import size_of
from stream_app.wire import Message, Publish
from stream_app.worker.local import LocalLog
from stream_app.worker.partition import warm_up
from stream_app.worker.patience import patiently
from stream_app.worker.setup import Setup

log = logging.getLogger("underway")
LINK_S = 86_400  # a terminal's output may end up in a log


async def serve(address: Address, display: Display, broker: Broker, redis_url: str) -> None:
    with address.listen() as listener:
        url = address.url(listener.getsockname()[1])
        async with connect(redis_url) as redis, publisher(broker) as publish:
            site = await _site(redis, broker.topic_prefix, homeward(publish, redis, broker.topic_prefix), url, display)
            log.info("Ready: serving %s", url)
            await run_site(site, listener)


async def up(
    address: Address,
    display: Display,
    storage: Path | str,
    broker: Broker | None,
    prefix: str,
    model: Model,
    plan: Plan,
) -> None:
    """`storage` is the folder of a private Redis, or the URL of another."""
    private = PrivateRedis(storage) if isinstance(storage, Path) else None
    redis_url = private.url if private else str(storage)
    async with AsyncExitStack() as stack:
        if private:
            await stack.enter_async_context(private.running())
        listener = stack.enter_context(address.listen())
        url = address.url(listener.getsockname()[1])
        redis = await stack.enter_async_context(connect(redis_url))
        if not (private or broker):
            await require_durable(redis)
        if private or not broker:
            await patiently(lambda: plan.redate_fixes(redis, prefix))
        if broker:
            await _refuse_local_state(redis, prefix)
            publish = homeward(await stack.enter_async_context(publisher(broker)), redis, prefix)
        prepare(model)
        if broker:
            from stream_app.worker.agent import Options, run_worker  # Faust takes a second to import

            options = Options(plan.settings, keep_days=plan.keep_days, keep_fix_days=plan.keep_fix_days)
            work = run_worker(broker, redis_url, model, options)
        else:
            publish, work = await patiently(lambda: one_machine(redis, prefix, model, plan))
        site = await patiently(lambda: _site(redis, prefix, publish, url, display, is_private=bool(private)))
        await _greet(site, private, plan)
        await run_site(site, listener, work, *([private.watch(), Scrubber(redis, prefix).run()] if private else []))


def prepare(model: Model) -> None:
    log.info("Starting; the first start compiles the engine, which takes up to a minute")
    warm_up(model)


async def one_machine(redis: Client, prefix: str, model: Model, plan: Plan) -> tuple[Publish, Job]:
    """How to publish without Kafka, and the job that processes what is published."""
    local = LocalLog(redis, prefix, plan.keep_fix_days)
    await local.claim()
    await plan.remember(redis, prefix)
    setup = Setup(
        redis, prefix, model, local.publish, plan.settings, keep_days=plan.keep_days, keep_fix_days=plan.keep_fix_days
    )
    return local.publish, local.work(setup)


async def operators_link(site: Site) -> str:
    return sign_in_link(site.url, await site.tokens.issue("operator", "operator", LINK_S))


async def _site(
    redis: Client, prefix: str, publish: Publish, url: str, display: Display, is_private: bool = False
) -> Site:
    history = await History.open(redis, prefix)  # so that the dashboard shows what the gateway rejects
    site = Site(redis, prefix, history.recording(publish), url, display=display, is_private=is_private)
    await site.tokens.remember_url(url)
    return site


def homeward(publish: Publish, redis: Client, prefix: str) -> Publish:
    """Another producer's partitioner may have placed a user, and a track must stay in one partition."""
    directory = Directory(redis, prefix)

    async def publish_home(messages: Sequence[Message]) -> None:
        keys = list({message.key for message in messages if message.topic == "fixes" and message.key})
        homes = dict(zip(keys, await directory.homes([key.decode() for key in keys]), strict=True)) if keys else {}
        await publish(
            [
                Message(topic, key, value, homes.get(key) if key and topic == "fixes" else partition, timestamp_ms)
                for topic, key, value, partition, timestamp_ms in messages
            ]
        )

    return publish_home


async def _refuse_local_state(redis: Client, prefix: str) -> None:
    if await InputStream(redis, prefix).end():
        raise UnderwayError("this Redis holds tracks that were recorded without Kafka: give another --data or --redis")


async def _greet(site: Site, private: PrivateRedis | None, plan: Plan) -> None:
    lines = ["", "Underway is running. Ctrl-C stops it.", "", f"  Dashboard    {await operators_link(site)}"]
    usual = private and private.folder == PrivateRedis(user_data_path("underway")).folder
    where = "" if usual else f" --data {shlex.quote(str(private.folder))}" if private else " --redis URL"
    where += "" if site.prefix == Broker.topic_prefix else f" --topic-prefix {site.prefix}"
    lines += [f"  Add a phone  underway users add NAME{where}"]
    lines += [f"  Data         {private.folder}"] if private else []
    lines += [f"  Size         {await _size(site.redis)}", f"  Keeping      {_keeping(plan)}"]
    if is_loopback(site.url):
        lines += ["", "Only this machine can connect. For a phone on your own Wi-Fi, start with --host 0.0.0.0."]
    elif site.url.startswith("http:"):
        lines += ["", "The connection is not encrypted. Beyond a network that you trust, see docs/deployment.md."]
    print("\n".join(lines), end="\n\n", flush=True)


async def _size(redis: Client) -> str:
    size = await size_of(redis)
    on_disk = f", {size.disk_bytes / 1e6:,.1f} MB on disk" if size.disk_bytes else ""
    return f"{size.memory_bytes / 1e6:,.1f} MB in memory{on_disk}"


def _keeping(plan: Plan) -> str:
    if not (plan.keep_days or plan.keep_fix_days):
        return "everything (see --keep-days and --keep-fix-days)"
    spans = [f"{days:g} day{'s' * (days != 1)}" if days else "ever" for days in (plan.keep_days, plan.keep_fix_days)]
    return f"segments for {spans[0]}, fixes for {spans[1]}"
