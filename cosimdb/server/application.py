"""The ASGI application, put together from its parts."""

from collections.abc import Collection
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from cosimdb.server import annif, browsing, classifying, deciding, pages, problems
from cosimdb.server.guard import Guard
from cosimdb.server.permission import Permission
from cosimdb.server.served import Store


def create_app(
    store: Store,
    host_names: Collection[str] | None = ("localhost",),
    *,
    edit: bool = False,
    token: str | None = None,
) -> FastAPI:
    """Requests must be addressed to an IP address or one of `host_names`. None allows any.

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
        responses=problems.DOCUMENTED,
    )
    app.state.store, app.state.permission = store, Permission(edit, token)
    app.state.attendance = deciding.Attendance()
    for part in (classifying, annif, browsing, deciding, pages):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(packages=[("cosimdb.server", "static")]))
    app.add_middleware(Guard, host_names=host_names)
    return app
