"""Turns many concurrent calls into few."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs `action` on one batch at a time, in order. What comes meanwhile forms the next, so no timer is needed."""

    def __init__(self, action: Callable[[list[Item]], Awaitable[Sequence[Result]]], timeout_s: float) -> None:
        self._action, self._timeout_s = action, timeout_s
        self._items: list[Item] = []
        self._futures: list[asyncio.Future[Result]] = []
        self._task: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> Awaitable[Result]:
        future: asyncio.Future[Result] = asyncio.Future()
        self._items.append(item)
        self._futures.append(future)
        self._task = self._task or asyncio.create_task(self._run())
        return future

    async def _run(self) -> None:
        try:
            while self._items:
                items, futures, self._items, self._futures = self._items, self._futures, [], []
                await self._answer(items, futures)
        finally:
            self._task = None

    async def _answer(self, items: list[Item], futures: list[asyncio.Future[Result]]) -> None:
        try:
            async with asyncio.timeout(self._timeout_s):
                results = await self._action(items)
        except Exception as error:
            for future in futures:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
