"""Which requests the service takes, and who may store a decision.

Every request passes through `Guard`. Those that write also pass `require_permission`.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cosimdb.errors import CosimError
from cosimdb.readers.limits import MEGABYTE
from cosimdb.server.problems import NOT_JSON, problem_response
from cosimdb.server.routes import JSON_TYPE, MAX_BODY

CONTENT_SECURITY_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
SECURITY_HEADERS = [
    (b"content-security-policy", CONTENT_SECURITY_POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]
TOO_LARGE = f"The body is over the limit of {MAX_BODY // MEGABYTE} MB. Send it in smaller parts."
WRONG_HOST = "The Host header does not name this service. Address it as localhost or 127.0.0.1."


class Guard:
    """Middleware that checks the Host header and the body's size, and adds the security headers.

    It is plain ASGI, because Starlette's middleware class costs more than classifying a text.
    """

    def __init__(self, app: ASGIApp, host_names: Collection[str] | None) -> None:
        self._app = app
        self._host_names = None if host_names is None else frozenset(host_names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        length = headers.get(b"content-length", b"")
        respond: ASGIApp
        if not _is_allowed_host(headers.get(b"host", b""), self._host_names):
            respond = problem_response(421, WRONG_HOST)
        elif length.isdigit() and int(length) > MAX_BODY:
            respond = problem_response(413, TOO_LARGE)
        else:
            respond = self._app
        await respond(scope, _with_body_limit(receive), _with_security_headers(send))


@lru_cache(64)
def _is_allowed_host(header: bytes, host_names: frozenset[str] | None) -> bool:
    """Return whether a Host header holds an IP address or one of the names. None allows any.

    A hostile site can point a name of its own at this machine (DNS rebinding), but not an address.
    """
    if host_names is None:
        return True
    try:
        host = urlsplit("//" + header.decode()).hostname or ""
        if host not in host_names:
            ip_address(host)  # raises if it is a name
    except ValueError:
        return False
    return True


def _with_body_limit(receive: Receive) -> Receive:
    """Wrap `receive` to count the body as it arrives, since a chunked body states no length."""
    size = 0

    async def receive_and_count() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY:
            raise HTTPException(413, TOO_LARGE)
        return message

    return receive_and_count


def _with_security_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *SECURITY_HEADERS]
        await send(message)

    return send_with_headers


@dataclass(frozen=True)
class Permission:
    """Whether the service stores decisions, and the token that it then asks for, if any."""

    edit: bool
    token: str | None

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]{12,}", self.token):
            raise CosimError(
                "a token needs 12 or more ASCII letters, digits or signs, and no space."
            )


async def require_permission(request: Request) -> None:
    """Raise unless this request may store or undo a decision."""
    permission: Permission = request.app.state.permission
    if not permission.edit:
        raise HTTPException(403, "This service only reads. Start it with `cosimdb serve --edit`.")
    if _is_from_another_site(request):
        raise HTTPException(403, "A page of another site may not store decisions.")
    # A browser sends JSON to another site only if that site agrees, which this one never does.
    if _media_type(request) != JSON_TYPE:
        raise HTTPException(415, NOT_JSON)
    if permission.token:
        if not _has_token(request, permission.token):
            cause = "The token is missing or wrong. Ask whoever started the service for it."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    elif not _is_from_this_machine(request):
        cause = "Deciding from another machine needs a token. Start the service with COSIMDB_TOKEN."
        raise HTTPException(403, cause)


def _is_from_another_site(request: Request) -> bool:
    """Return whether a browser says that a page of another site sent the request."""
    site = request.headers.get("sec-fetch-site")
    if site:
        return site != "same-origin"
    # Over plain HTTP off loopback, browsers leave that header out, but still name the origin.
    origin = request.headers.get("origin")
    if origin is None:
        return False
    _, _, origin_host = origin.partition("://")
    return origin_host != request.headers.get("host")


def _media_type(request: Request) -> str:
    """Return the Content-Type without its parameters, such as the charset."""
    media_type, _, _ = request.headers.get("content-type", "").partition(";")
    return media_type.strip().lower()


def _has_token(request: Request, token: str) -> bool:
    given = request.headers.get("authorization", "").removeprefix("Bearer ")
    return compare_digest(given.encode(), token.encode())


def _is_from_this_machine(request: Request) -> bool:
    """Return whether the client is on loopback, and has addressed the service there too."""
    if request.client is None:
        return False
    return _is_loopback(request.client.host) and _is_loopback(request.url.hostname or "")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
