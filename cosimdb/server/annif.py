"""Annif's REST routes. The store is one project, named after its folder."""

from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from cosimdb.records import Answer
from cosimdb.server.routes import (
    FORM_TYPE,
    MAX_BATCH,
    SHORT_TEXT,
    Store,
    StrictRoute,
    Text,
    classify_text,
    json_response,
    store_of,
)

MAX_FORM_FIELDS = 100

router = APIRouter(prefix="/v1", tags=["Annif"], route_class=StrictRoute)


class AnnifModel(BaseModel):
    """A part of a request. It takes all that Annif's API defines, used or not, and no other key."""

    model_config = ConfigDict(extra="forbid")


class Cutoffs(AnnifModel):
    limit: int = Field(10, ge=0, lt=2**31, description="The most results to give.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to give.")
    language: str | None = Field(None, description="Not used: a category has one name.")

    @property
    def top(self) -> int:
        """How many candidates to ask for. Annif allows a limit of 0, but the store does not."""
        return max(self.limit, 1)


class AnnifQuestion(Cutoffs):
    text: Text = Field(description="The document's text.")
    project: str | None = Field(None, description="Not used: the path names the project.")


class AnnifDocument(AnnifModel):
    text: Text
    document_id: Text | None = None
    metadata: Any = Field(None, description="Not used.")
    subjects: Any = Field(None, description="Not used.")


class AnnifBatch(AnnifModel):
    documents: list[AnnifDocument] = Field(max_length=MAX_BATCH)


# `suggest` reads its own form, so FastAPI has to be told the schema.
_FORM_SCHEMA = {
    "requestBody": {"content": {FORM_TYPE: {"schema": AnnifQuestion.model_json_schema()}}}
}


@router.post("/projects/{project_id}/suggest", openapi_extra=_FORM_SCHEMA)
async def suggest(
    project_id: str, cutoffs: Annotated[Cutoffs, Query()], request: Request
) -> Response:
    """`{"results": [{"uri", "label", "notation", "score"}]}`. A category's id is its `uri`."""
    store = _project_store(request, project_id)
    body = await request.body()
    if not request.headers.get("content-type", "").lower().startswith(FORM_TYPE):
        raise HTTPException(415, f"Send the body as a form, with Content-Type: {FORM_TYPE}.")
    if len(body) <= SHORT_TEXT:
        question = _parse_form(body, cutoffs)
    else:
        question = await run_in_threadpool(_parse_form, body, cutoffs)
    answer = await classify_text(store, question.text, top=question.top)
    return json_response({"results": _suggestions(answer, question)})


@router.post("/projects/{project_id}/suggest-batch")
def suggest_batch(
    project_id: str, batch: AnnifBatch, cutoffs: Annotated[Cutoffs, Query()], request: Request
) -> Response:
    """A list with the `results` and the `document_id` of each document."""
    store = _project_store(request, project_id)
    texts = [document.text for document in batch.documents]
    answers = store.classify(texts, top=cutoffs.top, warn=False)
    results = [
        {"results": _suggestions(answer, cutoffs), "document_id": document.document_id}
        for answer, document in zip(answers, batch.documents, strict=True)
    ]
    return json_response(results)


@router.get("/")
def api_info(request: Request) -> Response:
    """The service's `title` and `version`."""
    info = {"title": "cosimdb, with Annif's REST API", "version": request.app.version}
    return json_response(info)


@router.get("/projects")
def list_projects(request: Request) -> Response:
    """`{"projects": [...]}`, with the store as the only one."""
    return json_response({"projects": [_describe_project(store_of(request))]})


@router.get("/projects/{project_id}")
def show_project(project_id: str, request: Request) -> Response:
    """The project's name, whether it is trained, and when its model last changed."""
    store = _project_store(request, project_id)
    return json_response(_describe_project(store))


def _parse_form(body: bytes, defaults: Cutoffs) -> AnnifQuestion:
    """Return the question in a form. The `defaults`, from the query string, fill in what it lacks.

    Starlette's parser stops at 1 MB, and FastAPI would take an empty text for a missing one.
    """
    try:
        pairs = parse_qsl(
            body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS
        )
    except ValueError:
        cause = f"The form must be in UTF-8, with at most {MAX_FORM_FIELDS} fields."
        raise HTTPException(422, cause) from None
    given = {name: value for name, value in pairs if not name.startswith("metadata_")}
    try:
        return AnnifQuestion.model_validate(dict(defaults) | given)
    except ValidationError as error:
        # FastAPI's own errors begin their location with the part of the request.
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


def _project_store(request: Request, project_id: str) -> Store:
    """Return the store, or refuse with status 404 if the project is named otherwise."""
    store = store_of(request)
    if project_id != store.path.name:
        raise HTTPException(404, f"No project is named {project_id!r}. Use {store.path.name!r}.")
    return store


def _describe_project(store: Store) -> dict[str, Any]:
    (model,) = store.review.published("review/model_time")
    return {
        "project_id": store.path.name,
        "name": store.path.name,
        "language": "und",  # undetermined: a store has no language
        "backend": {"backend_id": "cosimdb"},
        "is_trained": model["finished"] is not None,
        "modification_time": model["finished"],
    }


def _suggestions(answer: Answer, cutoffs: Cutoffs) -> list[dict[str, Any]]:
    """Return the answer's candidates in Annif's form.

    Annif can abstain only by giving no results, and it never gives a score of 0.
    """
    if not answer["labels"]:
        return []
    return [
        {
            "uri": candidate["category"],
            "label": candidate["name"],
            "notation": None,
            "score": candidate["probability"],
        }
        for candidate in answer["candidates"][: cutoffs.limit]
        if candidate["probability"] > 0 and candidate["probability"] >= cutoffs.threshold
    ]
