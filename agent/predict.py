"""`predict(event)` for synchronous callers, such as `prophet forecast predict --local`."""

import asyncio
import atexit
import os
from contextlib import AsyncExitStack
from threading import Lock, Thread
from typing import Any

from agent.reply import reply
from agent.request import read_event
from agent.settings import load_settings
from agent.wiring import open_engine
from core.event import Event
from core.forecast import Forecast


class _Background:
    """An engine on a loop of its own, so that all callers share its caches and rate limits."""

    def __init__(self) -> None:
        opening = open_engine(load_settings())
        self.pid = os.getpid()
        self._stack = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, name="moorline", daemon=True).start()
        atexit.register(self._close)
        entering = self._stack.enter_async_context(opening)
        self._engine = asyncio.run_coroutine_threadsafe(entering, self._loop).result()

    def forecast(self, event: Event) -> Forecast:
        return asyncio.run_coroutine_threadsafe(self._engine.forecast(event), self._loop).result()

    def _close(self) -> None:
        if self.pid == os.getpid():
            asyncio.run_coroutine_threadsafe(self._stack.aclose(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)


_lock = Lock()
_background: _Background | None = None


def predict(event: dict[str, Any]) -> dict[str, Any]:
    """The reply that `POST /predict` would give. Raises `InvalidInput`.

    Settings are read at the first call. Any thread may call, even one that runs an event loop.
    """
    global _background
    question = read_event(event)
    with _lock:
        # A forked child inherits the engine but not the thread that runs it.
        if _background is None or _background.pid != os.getpid():
            _background = _Background()
    return reply(_background.forecast(question))
