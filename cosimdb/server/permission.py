"""Who may store a decision."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from secrets import compare_digest

from fastapi import HTTPException, Request

from cosimdb.errors import CosimError


@dataclass(frozen=True)
class Permission:
    edit: bool
    token: str | None

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]{12,}", self.token):
            raise CosimError(
                "a token needs 12 or more ASCII letters, digits or signs, and no space."
            )


async def require_permission(request: Request) -> None:
    permission, headers = request.app.state.permission, request.headers
    if not permission.edit:
        raise HTTPException(403, "This service only reads. Start it with `cosimdb serve --edit`.")
    if _is_from_another_site(request):
        raise HTTPException(403, "A page of another site may not store decisions.")
    # A browser sends JSON to another site only if that site agrees, which this one never does.
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send the body as JSON, with Content-Type: application/json.")
    if permission.token:
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if not compare_digest(given.encode(), permission.token.encode()):
            cause = "The token is missing or wrong. Ask whoever started the service for it."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    elif not (
        request.client and _is_local(request.client.host) and _is_local(request.url.hostname)
    ):
        cause = "Deciding from another machine needs a token. Start the service with COSIMDB_TOKEN."
        raise HTTPException(403, cause)


def _is_from_another_site(request: Request) -> bool:
    """Over plain HTTP off loopback, browsers name the page's origin but do not classify it."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _is_local(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
