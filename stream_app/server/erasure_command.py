"""`underway users erase`: finds the way to the user's worker, and stands in for `up` when that is not running."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from stream_app.engine.loading import load_model
from stream_app.errors import UnderwayError
from stream_app.kafka.broker import Broker
from stream_app.kafka.publisher import publisher
from stream_app.server.erasure import Outcome, erase
from stream_app.server.launch import homeward, one_machine
from stream_app.server.plan import Plan
from stream_app.server.running import Job, stop
from stream_app.server.scrubbing import Scrubber
from stream_app.server.site import Site
from stream_app.store.connection import Client
from stream_app.store.history import History
from stream_app.store.private import reach
from stream_app.store.pulse import Pulse
from stream_app.store.tokens import Tokens
from stream_app.worker.local import LocalLog
from stream_app.worker.partition import warm_up
from stream_app.worker.patience import trouble

WAITING = {
    "waiting_for_worker": "no worker has reached the request yet. It stays in the log, and finishes once one runs",
    "waiting_for_disk": "Redis has not rewritten its file yet. That finishes while `underway up` runs",
}


async def erase_and_explain(storage: Path | str, broker: Broker | None, prefix: str, user: str, wait_s: float) -> None:
    is_private = isinstance(storage, Path)
    try:
        async with reach(storage, create=False) as (redis, is_ours):
            if is_private and not await History.exists(redis, prefix):
                outcome = await _erase_tokens(redis, prefix, user)
            else:
                outcome = await _erase(redis, broker, prefix, user, wait_s, is_private=is_private, is_ours=is_ours)
    except Exception as error:
        if cause := trouble(error):
            raise UnderwayError(f"{user!r} is not erased yet: {cause}, then run this again") from error
        raise
    if outcome.state != "erased":
        raise UnderwayError(f"{user!r} has no tokens now, but is not erased yet: {WAITING[outcome.state]}")
    if not outcome.found:
        print(f"Found no tokens or history of {user!r}: unless they were erased before, check the spelling.")
        return
    print(f"Erased {user!r} from Redis{', its file' * is_private} and the workers' memory.")
    if not is_private:
        print("Redis's own files hold the data until it next rewrites them (BGREWRITEAOF, BGSAVE).")
    if broker:
        print("Kafka's topics hold their fixes and segments until retention deletes them.")
    print("Backups and exports are yours to delete.")


async def _stand_in(redis: Client, prefix: str, plan: Plan) -> Job:
    """The same model and settings, since the worker also saves and goes on with everyone else's tracks."""
    model = load_model(Path(plan.model_folder) if plan.model_folder else None)
    warm_up(model)
    return (await one_machine(redis, prefix, model, plan))[1]


async def _stand_in_if_unattended(redis: Client, prefix: str, plan: Plan) -> None:
    """In someone else's Redis, only its reports show whether `up` runs. Should they mislead, the fence holds."""
    while (await Pulse(redis, prefix).read())[1].get(0) is not None:
        await asyncio.sleep(1)
    await (await _stand_in(redis, prefix, plan))


async def _erase_tokens(redis: Client, prefix: str, user: str) -> Outcome:
    """In a data folder where no server has run, there is nothing else."""
    found = bool(await Tokens(redis, prefix).revoke(user))
    if not await Scrubber(redis, prefix).rewrite():
        raise UnderwayError("Redis could not rewrite its file: see redis.log in the data folder, then run this again")
    return Outcome("erased", found)


async def _erase(
    redis: Client, broker: Broker | None, prefix: str, user: str, wait_s: float, *, is_private: bool, is_ours: bool
) -> Outcome:
    plan = await Plan.recall(redis, prefix)
    if not await History.exists(redis, prefix):
        raise UnderwayError("no server or worker has used this Redis: check --redis and --topic-prefix")
    if plan and broker:
        raise UnderwayError("this Redis holds tracks that were recorded without Kafka: leave out --broker")
    if not (plan or broker):
        raise UnderwayError("this Redis holds the state of Kafka workers: add --broker")
    async with AsyncExitStack() as stack:
        jobs: list[Job] = []
        if broker:
            publish = homeward(await stack.enter_async_context(publisher(broker)), redis, prefix)
        else:
            publish = LocalLog(redis, prefix).publish
        if plan and is_ours:
            jobs.append(await _stand_in(redis, prefix, plan))
        elif plan and not is_private:
            jobs.append(_stand_in_if_unattended(redis, prefix, plan))
        if is_ours:
            jobs.append(Scrubber(redis, prefix).run())
        erasing = asyncio.create_task(erase(Site(redis, prefix, publish, is_private=is_private), user, wait_s))
        tasks = [erasing, *map(asyncio.create_task, jobs)]
        stack.push_async_callback(stop, tasks)
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        outcome: Outcome = done.pop().result()  # the jobs end only by failing
        return outcome
