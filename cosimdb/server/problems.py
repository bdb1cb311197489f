"""Every error as `application/problem+json`, which is also what Annif's clients expect."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cosimdb.commands.review import RefusedError
from cosimdb.errors import CosimError

MEDIA_TYPE = "application/problem+json"
FAULTS_SHOWN = 5


class Problem(BaseModel):
    status: int
    title: str
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Problem(status=status, title=HTTPStatus(status).phrase, detail=detail)
    # Escaped to ASCII, because the detail may quote text that is not valid Unicode.
    return Response(json.dumps(dict(body)), status, headers, MEDIA_TYPE)


async def _refused(request: Request, error: HTTPException) -> Response:
    return problem(error.status_code, error.detail, error.headers)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return problem(415, "Send the body as JSON, with Content-Type: application/json.")
    return problem(422, " ".join(map(_fault, error.errors()[:FAULTS_SHOWN])))


async def _stale(request: Request, error: RefusedError) -> Response:
    return problem(409, str(error))


async def _unavailable(request: Request, error: CosimError) -> Response:
    """The request has passed its checks by now, so the trouble lies with the store."""
    return problem(503, str(error))


def _fault(fault: Mapping[str, Any]) -> str:
    source, *steps = fault["loc"]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}, at character {steps[0]}."
    place = ".".join(map(str, steps))[:200] or source
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}."


HANDLERS: dict[Any, Any] = {
    HTTPException: _refused,
    RequestValidationError: _invalid,
    RefusedError: _stale,
    CosimError: _unavailable,
}
DOCUMENTED: dict[Any, Any] = {
    "4XX": {
        "description": "The request was refused; `detail` says why.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
}
