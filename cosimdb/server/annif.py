"""Annif's REST routes. The store is one project, named after its folder."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from cosimdb.records import Answer
from cosimdb.server.exchange import SHORT_TEXT, Text, answer_text, reply, store_of
from cosimdb.server.limits import MAX_BATCH, MAX_FORM_FIELDS
from cosimdb.server.routes import StrictRoute
from cosimdb.server.served import Store
from cosimdb.store.schema import statement

router = APIRouter(prefix="/v1", tags=["Annif"], route_class=StrictRoute)


class Strict(BaseModel):
    """Takes what Annif's API defines, used here or not, and refuses any other key."""

    model_config = ConfigDict(extra="forbid")


class Cutoffs(Strict):
    limit: int = Field(10, ge=0, lt=2**31, description="The most results to give.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to give.")
    language: str | None = Field(None, description="Not used: a category has one name.")


class AnnifQuestion(Cutoffs):
    text: Text = Field(description="The document's text.")
    project: str | None = Field(None, description="Not used: the path names the project.")


class AnnifDocument(Strict):
    text: Text
    document_id: Text | None = None
    metadata: Any = Field(None, description="Not used.")
    subjects: Any = Field(None, description="Not used.")


class AnnifBatch(Strict):
    documents: list[AnnifDocument] = Field(max_length=MAX_BATCH)


_FORM = "application/x-www-form-urlencoded"
_FORM_BODY = {"requestBody": {"content": {_FORM: {"schema": AnnifQuestion.model_json_schema()}}}}


@router.post("/projects/{project_id}/suggest", openapi_extra=_FORM_BODY)
async def suggest(
    project_id: str, cutoffs: Annotated[Cutoffs, Query()], request: Request
) -> Response:
    """`{"results": [{"uri", "label", "notation", "score"}]}`. A category's id is its `uri`."""
    store, body = _store(request, project_id), await request.body()
    if not request.headers.get("content-type", "").lower().startswith(_FORM):
        raise HTTPException(415, f"Send the body as a form, with Content-Type: {_FORM}.")
    read = partial(_read, body, cutoffs)
    question = read() if len(body) <= SHORT_TEXT else await run_in_threadpool(read)
    answer = await answer_text(store, question.text, top=question.limit or 1)
    return reply({"results": _results(answer, question)})


@router.post("/projects/{project_id}/suggest-batch")
def suggest_batch(
    project_id: str, batch: AnnifBatch, cutoffs: Annotated[Cutoffs, Query()], request: Request
) -> Response:
    """A list with the `results` and the `document_id` of each document."""
    texts = [document.text for document in batch.documents]
    answers = _store(request, project_id).classify(texts, top=cutoffs.limit or 1, warn=False)
    return reply(
        [
            {"results": _results(answer, cutoffs), "document_id": document.document_id}
            for answer, document in zip(answers, batch.documents, strict=True)
        ]
    )


@router.get("/")
def api_info(request: Request) -> Response:
    """The service's `title` and `version`."""
    return reply({"title": "cosimdb, with Annif's REST API", "version": request.app.version})


@router.get("/projects")
def list_projects(request: Request) -> Response:
    """`{"projects": [...]}`, with the store as the only one."""
    return reply({"projects": [_project(store_of(request))]})


@router.get("/projects/{project_id}")
def show_project(project_id: str, request: Request) -> Response:
    """The project's name, whether it is trained, and when its model last changed."""
    return reply(_project(_store(request, project_id)))


def _read(form: bytes, defaults: Cutoffs) -> AnnifQuestion:
    """Starlette's reader stops at 1 MB, and FastAPI takes an empty text for a missing one."""
    try:
        fields = parse_qsl(form.decode(), True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
        given = {name: value for name, value in fields if not name.startswith("metadata_")}
        return AnnifQuestion.model_validate(dict(defaults) | given)
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None
    except ValueError:
        cause = f"The form must be in UTF-8, with at most {MAX_FORM_FIELDS} fields."
        raise HTTPException(422, cause) from None


def _store(request: Request, project_id: str) -> Store:
    store = store_of(request)
    if project_id != store.path.name:
        raise HTTPException(404, f"No project is named {project_id!r}. Use {store.path.name!r}.")
    return store


def _project(store: Store) -> dict[str, Any]:
    (model,) = store.sql(statement("review/model_time"))
    return {
        "project_id": store.path.name,
        "name": store.path.name,
        "language": "und",  # undetermined: a store has no language
        "backend": {"backend_id": "cosimdb"},
        "is_trained": model["finished"] is not None,
        "modification_time": model["finished"],
    }


def _results(answer: Answer, cutoffs: Cutoffs) -> list[dict[str, Any]]:
    """Annif has no way to abstain but to give nothing, and never gives a score of 0."""
    candidates = answer["candidates"][: cutoffs.limit] if answer["labels"] else []
    return [
        {"uri": it["category"], "label": it["name"], "notation": None, "score": it["probability"]}
        for it in candidates
        if it["probability"] > 0 and it["probability"] >= cutoffs.threshold
    ]
