"""Open the port, warm the model, and answer until interrupted."""

import logging
import os
import secrets
import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from cosimdb.errors import CosimError
from cosimdb.server.application import create_app
from cosimdb.server.served import Store
from cosimdb.store.schema import statement
from cosimdb.workers import one_blas_thread

log = logging.getLogger("cosimdb")


def serve(store: Store, host: str, port: int, edit: bool = False, token: str | None = None) -> None:
    token = (token or os.environ.get("COSIMDB_TOKEN") or None) if edit else None
    _warm(store)
    with _listen(host, port) as listener, one_blas_thread(), suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]
        private = ip_address(address).is_loopback
        if edit and not private and not token:
            token = secrets.token_urlsafe(16)
            log.info("Reviewers need this token: %s (set COSIMDB_TOKEN to keep one).", token)
        names = ("localhost", host.lower()) if private else None
        app = create_app(store, names, edit=edit, token=token)
        if not private:
            log.warning("There is no login: whoever can reach this port can read the documents.")
        shown = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d/ (Ctrl-C stops it).", store.path, shown, port)
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        uvicorn.Server(config).run([listener])


def _warm(store: Store) -> None:
    """Load the model and its kernels, so that the first request does not wait for them."""
    store.classify_text("")
    (sample,) = store.sql(statement("review/sample"))
    store.classify_text(sample["name"], explain=True)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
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
