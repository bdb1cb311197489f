"""What all routes share: the store behind a request, text fields, and JSON replies."""

from typing import Annotated, Any

import orjson
from fastapi import Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from cosimdb.records import Answer
from cosimdb.server.limits import MAX_BODY
from cosimdb.server.served import Rows, Store
from cosimdb.store.schema import statement

SHORT_TEXT = 2000
"""Up to so many characters, classifying takes about as long as handing the work to a thread."""

# With a constraint, pydantic also refuses text that is not valid Unicode.
Text = Annotated[str, Field(max_length=MAX_BODY)]


def store_of(request: Request) -> Store:
    """Not a FastAPI dependency, because resolving one slows every request."""
    return request.app.state.store


def rows(request: Request, name: str, /, **parameters: Any) -> Rows:
    """The result of one of the statements in sql/."""
    return store_of(request).sql(statement(name), parameters)


def reply(content: Any) -> Response:
    """Skips FastAPI's second pass over the content."""
    return Response(orjson.dumps(content), media_type="application/json")


async def answer_text(store: Store, text: str, **options: Any) -> Answer:
    """Classify one text. Only work that is sure to be brief runs on the event loop."""
    # The first request for each precision or level has to find its thresholds.
    if len(text) <= SHORT_TEXT and options.keys() <= {"top", "fields"}:
        return store.classify_text(text, warn=False, **options)
    return await run_in_threadpool(store.classify_text, text, warn=False, **options)
