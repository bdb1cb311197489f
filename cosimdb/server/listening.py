"""Open the port, warm the model, and answer until interrupted."""

import logging
import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from cosimdb.api.store import Store
from cosimdb.errors import CosimError
from cosimdb.server.application import create_app
from cosimdb.store.database import statement
from cosimdb.workers import one_blas_thread

log = logging.getLogger("cosimdb")


def serve(store: Store, host: str, port: int) -> None:
    _warm(store)
    with _listen(host, port) as listener, one_blas_thread(), suppress(KeyboardInterrupt):
        address, port = listener.getsockname()[:2]
        private = ip_address(address).is_loopback
        app = create_app(store, ("localhost", host.lower()) if private else None)
        if not private:
            log.warning("There is no login: whoever can reach this port can read the documents.")
        shown = f"[{host}]" if ":" in host else host
        log.info("Serving %s at http://%s:%d/ (Ctrl-C stops it).", store.path, shown, port)
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        uvicorn.Server(config).run([listener])


def _warm(store: Store) -> None:
    """Load the model and its kernels, so that the first request does not wait for them."""
    store.classify_text("")
    for row in store.sql(statement("review/sample_text")):
        store.classify_text(row["text"], explain=True)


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
