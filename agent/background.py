"""An event loop on a thread of its own, so that synchronous callers share caches and limits."""

import asyncio
import atexit
import os
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from threading import Thread
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Background(Generic[T]):
    """Holds `value`, which `opening` gave, open until `close` or the end of the program."""

    def __init__(self, opening: AbstractAsyncContextManager[T]) -> None:
        self._pid = os.getpid()
        self._stack = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="moorline", daemon=True)
        self._thread.start()
        atexit.register(self.close)
        try:
            self.value = self.run(self._stack.enter_async_context(opening))
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        # A forked child inherits the loop but not the thread that runs it.
        return self._pid == os.getpid() and not self._loop.is_closed()

    def run(self, coroutine: Coroutine[Any, Any, R]) -> R:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def close(self) -> None:
        if not self.is_open:
            return
        atexit.unregister(self.close)
        try:
            self.run(self._stack.aclose())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
