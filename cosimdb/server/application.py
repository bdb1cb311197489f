"""Put the ASGI application together, and run it on a port."""

import logging
import os
import secrets
import socket
from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import version
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from cosimdb.errors import CosimError
from cosimdb.server import annif, classify, pages, problems, review
from cosimdb.server.claims import DocumentClaims
from cosimdb.server.routes import Store
from cosimdb.server.security import Guard, Permission
from cosimdb.workers import one_blas_thread

log = logging.getLogger("cosimdb")


def create_app(
    store: Store,
    host_names: Collection[str] | None = ("localhost",),
    *,
    edit: bool = False,
    token: str | None = None,
) -> FastAPI:
    """Return the ASGI application that serves a store.

    Requests must be addressed to an IP address or one of `host_names`. None allows any name.
    With `edit` it stores decisions: from whoever has the `token`, or if there is none, only from
    this machine.
    """
    if edit:
        store.review.require_writable()
    app = FastAPI(
        title="cosimdb",
        summary="File documents into a large taxonomy.",
        version=version("cosimdb"),
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        exception_handlers=problems.HANDLERS,
        responses=problems.OPENAPI_RESPONSES,
    )
    app.state.store = store
    app.state.permission = Permission(edit, token)
    app.state.claims = DocumentClaims()
    app.include_router(classify.router)
    app.include_router(annif.router)
    app.include_router(review.category_router)
    app.include_router(review.decision_router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("cosimdb.server", "static")]))
    app.add_middleware(Guard, host_names=host_names)
    return app


def serve(store: Store, host: str, port: int, edit: bool = False, token: str | None = None) -> None:
    """Load the model, open the port, and answer requests until interrupted."""
    if not edit:
        token = None
    elif not token:
        token = os.environ.get("COSIMDB_TOKEN") or None
    _warm_up(store)
    with _listen(host, port) as listener, one_blas_thread(), suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]  # port 0 asks the system for any free one
        is_loopback = ip_address(address).is_loopback
        if edit and not is_loopback and not token:
            token = secrets.token_urlsafe(16)
            log.info("Reviewers need this token: %s (set COSIMDB_TOKEN to keep one).", token)
        host_names = ("localhost", host.lower()) if is_loopback else None
        app = create_app(store, host_names, edit=edit, token=token)
        if not is_loopback:
            log.warning("There is no login: whoever can reach this port can read the documents.")
        url_host = f"[{host}]" if _is_ipv6(host) else host
        log.info("Serving %s at http://%s:%d/ (Ctrl-C stops it).", store.path, url_host, port)
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        uvicorn.Server(config).run([listener])


def _warm_up(store: Store) -> None:
    """Load the model and its kernels, so that the first request does not wait for them."""
    store.classify_text("")
    (sample,) = store.review.published("review/sample")
    store.classify_text(sample["name"], explain=True)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CosimError(
            f"cannot listen on {host}, port {port}: {error.strerror}. "
            "Give another --port or --host."
        ) from None
    # A reply is two writes, and the second must not wait for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_ipv6(host: str) -> bool:
    return ":" in host
