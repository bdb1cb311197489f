"""Turn every error into `application/problem+json`, which is also what Annif's clients expect."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cosimdb.commands.review import RefusedError
from cosimdb.errors import CosimError, OptionError

PROBLEM_TYPE = "application/problem+json"
NOT_JSON = "Send the body as JSON, with Content-Type: application/json."
MAX_FAULTS_SHOWN = 5
MAX_LOCATION_CHARACTERS = 200  # the location may be an unknown key, of any length


class Problem(BaseModel):
    status: int
    title: str
    detail: str


def problem_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem(status=status, title=HTTPStatus(status).phrase, detail=detail)
    # `json` escapes to ASCII, which matters where the detail quotes text that is not valid Unicode.
    return Response(json.dumps(dict(problem)), status, headers, PROBLEM_TYPE)


async def _on_http_error(request: Request, error: HTTPException) -> Response:
    return problem_response(error.status_code, error.detail, error.headers)


async def _on_invalid_request(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):  # FastAPI parses a body only if its Content-Type is JSON
        return problem_response(415, NOT_JSON)
    faults = error.errors()[:MAX_FAULTS_SHOWN]
    return problem_response(422, " ".join(map(_describe_fault, faults)))


async def _on_refused_decision(request: Request, error: RefusedError) -> Response:
    return problem_response(409, str(error))


async def _on_bad_option(request: Request, error: OptionError) -> Response:
    return problem_response(422, str(error))


async def _on_store_error(request: Request, error: CosimError) -> Response:
    """Answer with status 503. The request has passed its checks, so the store is at fault."""
    return problem_response(503, str(error))


def _describe_fault(fault: Mapping[str, Any]) -> str:
    """Return one of pydantic's validation errors as a sentence.

    >>> _describe_fault({"type": "missing", "loc": ("body", "documents", 1), "msg": "Required"})
    'documents.1: Required.'
    """
    request_part, *path = fault["loc"]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}, at character {path[0]}."
    location = ".".join(map(str, path))[:MAX_LOCATION_CHARACTERS]
    message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"{location or request_part}: {message}."


HANDLERS: dict[Any, Any] = {
    HTTPException: _on_http_error,
    RequestValidationError: _on_invalid_request,
    RefusedError: _on_refused_decision,
    OptionError: _on_bad_option,
    CosimError: _on_store_error,
}
OPENAPI_RESPONSES: dict[Any, Any] = {
    "4XX": {
        "description": "The request was refused; `detail` says why.",
        "content": {PROBLEM_TYPE: {"schema": Problem.model_json_schema()}},
    }
}
