"""What every request passes through: the Host check, the body limit and the security headers."""

from collections.abc import Collection
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cosimdb.readers.limits import MEGABYTE
from cosimdb.server.limits import MAX_BODY
from cosimdb.server.problems import problem

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]
_TOO_LARGE = f"The body is over the limit of {MAX_BODY // MEGABYTE} MB. Send it in smaller parts."
_FOREIGN = "The Host header does not name this service. Address it as localhost or 127.0.0.1."


class Guard:
    """Plain ASGI, because Starlette's middleware class costs more than classifying a text."""

    def __init__(self, app: ASGIApp, host_names: Collection[str] | None) -> None:
        self._app = app
        self._names = None if host_names is None else frozenset(host_names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, app = dict(scope["headers"]), self._app
        length = headers.get(b"content-length", b"")
        if self._names is not None and not _is_ours(headers.get(b"host", b""), self._names):
            app = problem(421, _FOREIGN)
        elif length.isdigit() and int(length) > MAX_BODY:
            app = problem(413, _TOO_LARGE)
        return await app(scope, _limited(receive), _with_headers(send))


@lru_cache(64)
def _is_ours(host: bytes, names: frozenset[str]) -> bool:
    """A hostile site can point its own name at this machine (DNS rebinding), but only a name."""
    try:
        name = urlsplit("//" + host.decode()).hostname or ""
        return name in names or bool(ip_address(name))
    except ValueError:
        return False


def _limited(receive: Receive) -> Receive:
    """A chunked body states no length, so it is counted as it arrives."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_HEADERS]
        await send(message)

    return sending
