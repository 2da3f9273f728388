"""`predict(event)` for synchronous callers, such as `prophet forecast predict --local`."""

from threading import Lock
from typing import Any

from agent.background import Background
from agent.reply import reply
from agent.request import read_event
from agent.settings import load_settings
from agent.wiring import open_engine
from tiers.engine import Engine

_lock = Lock()
_background: Background[Engine] | None = None


def predict(event: dict[str, Any]) -> dict[str, Any]:
    """The reply that `POST /predict` would give. Raises `InvalidInput`.

    Settings are read at the first call. Any thread may call, even one that runs an event loop.
    """
    global _background
    question = read_event(event)
    with _lock:
        if _background is None or not _background.is_open:
            _background = Background(open_engine(load_settings()))
    return reply(_background.run(_background.value.forecast(question)))
