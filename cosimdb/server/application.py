"""The ASGI application, put together from its parts."""

from collections.abc import Collection
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from cosimdb.api.store import Store
from cosimdb.server import annif, classifying, pages, problems, review
from cosimdb.server.guard import Guard


def create_app(store: Store, host_names: Collection[str] | None = ("localhost",)) -> FastAPI:
    """Requests must be addressed to an IP address or one of `host_names`. None allows any."""
    app = FastAPI(
        title="cosimdb",
        summary="File documents into a large taxonomy. The service only reads its store.",
        version=version("cosimdb"),
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        exception_handlers=problems.HANDLERS,
        responses=problems.DOCUMENTED,
    )
    app.state.store = store
    for part in (classifying, annif, review, pages):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(packages=[("cosimdb.server", "static")]))
    app.add_middleware(Guard, host_names=host_names)
    return app
