"""What all routes share: the store behind a request, limits, strict parameters and JSON replies."""

from collections.abc import Callable, Coroutine, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Protocol

import orjson
from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from cosimdb.commands.review import ReviewService
from cosimdb.readers.cells import listed, shown
from cosimdb.readers.limits import MEGABYTE
from cosimdb.records import Answer
from cosimdb.store.schema import statement

# docs/server.md states these three limits.
MAX_BODY = 16 * MEGABYTE
MAX_BATCH = 1000
SHORT_TEXT = 2000
"""Up to so many characters, classifying takes about as long as handing the work to a thread.

A higher limit spares more requests that hand-over, but each may hold up all others for longer.
"""
QUICK_KEYWORDS = {"top", "fields"}
"""The keywords of `classify_text` that never make it slow. An explanation opens the database, and
the first request for each precision or level has to find its thresholds."""

JSON_TYPE = "application/json"
FORM_TYPE = "application/x-www-form-urlencoded"

# With a constraint, pydantic also refuses text that is not valid Unicode.
Text = Annotated[str, Field(max_length=MAX_BODY)]
Rows = list[dict[str, Any]]


class Store(Protocol):
    """What the service uses of `cosimdb.Store`, which imports the service in order to `serve`."""

    @property
    def path(self) -> Path: ...
    @property
    def review(self) -> ReviewService: ...
    def classify(self, *sources: Any, **options: Any) -> Iterator[Answer]: ...
    def classify_text(self, text: str, **options: Any) -> Answer: ...
    def caveats(self, **options: Any) -> list[str]: ...
    def sql(self, query: str, parameters: Any = None) -> Rows: ...
    def similar(self, word: str) -> Rows: ...
    def status(self) -> Mapping[str, Any]: ...


class StrictRoute(APIRoute):
    """A route that refuses a query parameter which it would not read.

    FastAPI itself ignores such a parameter. Checking in a dependency would slow every request.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            if request.scope["query_string"]:
                self._check_parameters(request)
            return await handle(request)

        return check_and_handle

    def _check_parameters(self, request: Request) -> None:
        for name in request.query_params:
            if name not in self._parameter_names:
                known = listed(self._parameter_names) or "none"
                cause = f"{shown(name)} is not a query parameter of this route. It takes {known}."
                raise HTTPException(422, cause)

    @cached_property
    def _parameter_names(self) -> list[str]:
        """The route's query parameters. One that is a pydantic model stands for all its fields."""
        names: list[str] = []
        for parameter in self.dependant.query_params:
            annotation = parameter.field_info.annotation
            if isinstance(annotation, type) and issubclass(annotation, BaseModel):
                names += annotation.model_fields
            else:
                names.append(parameter.alias)
        return names


def store_of(request: Request) -> Store:
    """Return the store that is served. As a FastAPI dependency, this would slow every request."""
    return request.app.state.store


def json_response(content: Any) -> Response:
    """Return the content as JSON, without the pass in which FastAPI would check and convert it."""
    return Response(orjson.dumps(content), media_type=JSON_TYPE)


def run_statement(store: Store, name: str, /, **parameters: Any) -> Rows:
    """Return the rows of one of the statements in sql/."""
    return store.sql(statement(name), parameters)


async def classify_text(store: Store, text: str, **keywords: Any) -> Answer:
    """Classify one text: on the event loop if that is sure to be brief, and else on a thread."""
    if len(text) <= SHORT_TEXT and keywords.keys() <= QUICK_KEYWORDS:
        return store.classify_text(text, warn=False, **keywords)
    return await run_in_threadpool(store.classify_text, text, warn=False, **keywords)
