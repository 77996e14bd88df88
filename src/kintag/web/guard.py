"""What every request passes through: who may ask, how many at once, and the answer's headers."""

import asyncio
import re
import time
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kintag.web.access import TOKEN_VARIABLE, Right, Tokens, is_loopback
from kintag.web.limits import Limits
from kintag.web.metrics import Metrics
from kintag.web.replies import busy, failure, needs_memory_token, unauthorised

RIGHT = "kintag.right"  # the key of the caller's right in a request's scope
# By the first part of the path. A route that isn't here needs the memory token.
_NEEDED = dict.fromkeys(("page", "health", "openapi.json"), Right.NONE) | dict.fromkeys(
    ("tag", "model", "metrics"), Right.TAG
)
_ALWAYS_ANSWERED = ("page", "health", "metrics")
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_PAGE_HEADERS = [
    *_HEADERS,
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'",
    ),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]


class Guard:
    """ASGI middleware. No exception gets past it, since uvicorn would log the message."""

    def __init__(self, app: ASGIApp, *, tokens: Tokens, limits: Limits, metrics: Metrics) -> None:
        self._app = app
        self._tokens = tokens
        self._limits = limits
        self._metrics = metrics
        self._in_flight = 0
        metrics.in_flight.set_function(lambda: self._in_flight)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        route = scope["path"][1:].partition("/")[0] or "page"
        started, status, is_counted = time.perf_counter(), 0, route not in _ALWAYS_ANSWERED

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = _PAGE_HEADERS if route == "page" else _HEADERS
                message["headers"] = [*message["headers"], *added]
            await send(message)

        self._in_flight += is_counted
        try:
            scope[RIGHT] = self._admit(dict(scope["headers"]), _NEEDED.get(route, Right.MEMORY))
            if is_counted and self._in_flight > self._limits.requests:
                raise busy("requests")
            await self._app(scope, receive, send_with_headers)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            response = failure(error)
            if not status:
                await response(scope, receive, send_with_headers)
        finally:
            self._in_flight -= is_counted
        self._metrics.answered(route, status, time.perf_counter() - started)

    def _admit(self, headers: Mapping[bytes, bytes], needed: Right) -> Right:
        # A website can point its own name at loopback. Where all need a token, that gains nothing.
        if self._tokens.tagging is None and not _names_loopback(headers.get(b"host", b"")):
            raise HTTPException(
                403,
                "Without a token, this server answers only as localhost or a loopback address. "
                f"Use one, or start it with {TOKEN_VARIABLE} set.",
            )
        if needed > Right.NONE and _is_from_another_site(headers):
            raise HTTPException(403, "Pages of other websites may not call this server.")
        right = self._tokens.right_of(headers.get(b"authorization", b""))
        if right >= needed:
            return right
        if needed == Right.MEMORY:
            raise needs_memory_token()
        raise unauthorised("This server needs its token, as Authorization: Bearer TOKEN.")


def _names_loopback(host: bytes) -> bool:
    match = _HOST.fullmatch(host.decode("latin-1"))
    return match is not None and is_loopback(match[1] or match[2])


def _is_from_another_site(headers: Mapping[bytes, bytes]) -> bool:
    """Only browsers send these headers. The first holds even where a proxy rewrites the host."""
    if (site := headers.get(b"sec-fetch-site")) is not None:
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
