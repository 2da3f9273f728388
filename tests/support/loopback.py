"""A loopback HTTP server that records requests and misbehaves on demand.

    async with Loopback({"/a": {"n": 1}, "/b": lambda request: [request.query["q"]]}) as server:
        server.url, server.requests
        server.delay, server.fault = 0.05, "html"

A plain `with` serves from a background thread, for sync tests and subprocesses. A route is a JSON
value, bytes, an aiohttp response, `None` (404), or a function of the `Request` that returns one.
Subclasses override `answer` instead.
"""

import asyncio
import threading
from collections import deque
from dataclasses import dataclass

import msgspec
from aiohttp import web

_FAULTY_REPLIES = {
    "429": (429, "application/json", '{"error": "too many requests"}'),
    "500": (500, "text/plain", "internal error"),
    "html": (200, "text/html", "<!doctype html><title>Just a moment</title>"),
    "null": (200, "application/json", "null"),
    "nan": (200, "application/json", '{"event": NaN, "events": NaN, "markets": [NaN]}'),
}
FAULTS = ("hang", *_FAULTY_REPLIES)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    raw_path: str
    query: dict
    headers: dict
    body: bytes


class Loopback:
    """`fault` spoils every reply; `next_faults` spoils the coming ones, one each."""

    prefix = ""

    def __init__(self, routes=None, *, delay=0.0, fault=None):
        self.routes = dict(routes or {})
        self.delay = delay
        self.fault = fault
        self.next_faults = deque()
        self.requests = []

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{self.prefix}"

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def answer(self, request):
        route = self.routes.get(request.path)
        is_function = callable(route) and not isinstance(route, web.StreamResponse)
        return route(request) if is_function else route

    async def __aenter__(self):
        self._closing = asyncio.Event()
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_):
        self._closing.set()
        await self._runner.cleanup()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return asyncio.run_coroutine_threadsafe(self.__aenter__(), self._loop).result()

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self.__aexit__(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _handle(self, incoming):
        request = Request(
            method=incoming.method,
            path=incoming.path.removeprefix(self.prefix),
            raw_path=incoming.raw_path,
            query=dict(incoming.query),
            headers=dict(incoming.headers),
            body=await incoming.read(),
        )
        self.requests.append(request)
        fault = self.next_faults.popleft() if self.next_faults else self.fault
        if self.delay:
            await asyncio.sleep(self.delay)
        if fault == "hang":
            await self._closing.wait()
            return web.Response(status=503)
        if fault:
            status, content_type, text = _FAULTY_REPLIES[str(fault).lower()]
            return web.Response(status=status, content_type=content_type, text=text)
        return _response(self.answer(request))


def _response(reply):
    if reply is None:
        return web.json_response({"error": {"code": "not_found"}}, status=404)
    if isinstance(reply, web.StreamResponse):
        return reply
    body = reply if isinstance(reply, bytes) else msgspec.json.encode(reply)
    return web.Response(body=body, content_type="application/json")
