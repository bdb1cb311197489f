"""The service's own JSON routes."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

from fastapi import APIRouter, Request, Response
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    StrictBool,
    StrictInt,
    create_model,
    model_validator,
)

from cosimdb import records
from cosimdb.errors import CosimError
from cosimdb.options import CLASSIFY_OPTIONS, ClassifyOptions
from cosimdb.readers.cells import as_field
from cosimdb.records import Answer
from cosimdb.server.exchange import Text, answer_text, reply, store_of
from cosimdb.server.limits import MAX_BATCH, MAX_EXPLAINED_BATCH, MAX_TOP
from cosimdb.server.routes import StrictRoute
from cosimdb.server.schemas import documented
from cosimdb.taxonomy import MAX_DEPTH

router = APIRouter(tags=["Classify"], route_class=StrictRoute)
OPTION_BOUNDS: dict[str, dict[str, Any]] = {
    "top": {"ge": 1, "le": MAX_TOP},
    "precision": {"gt": 0, "lt": 1},
    "level": {"ge": 1, "le": MAX_DEPTH},
}
"""What the API's schema says of some options, beside what `ClassifyOptions` checks itself."""


class Document(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    text: Text = Field(description="The document's text.")
    id: Text | None = Field(None, description="Comes back in the answer. Default: the text's hash.")
    fields: dict[Text, StrictBool | StrictInt | Text | FiniteFloat | None] = Field(
        default_factory=dict, description="Its structured fields by name, such as a brand."
    )

    def record(self) -> records.Document:
        values = {name: as_field(value) for name, value in self.fields.items()}
        present = {name: value for name, value in values.items() if value is not None}
        return records.Document(records.text_id(self.text, present), self.text, fields=present)


class _OptionsBase(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt option must not pass unnoticed

    def chosen(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, as keywords for the store."""
        return self.model_dump(include=set(CLASSIFY_OPTIONS), exclude_defaults=True)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        try:
            ClassifyOptions(**self.chosen())
        except CosimError as error:
            raise ValueError(str(error)) from None
        return self


def _option_field(option: dataclasses.Field) -> tuple[Any, Any]:
    bounds = OPTION_BOUNDS.get(option.name, {})
    return option.type, Field(option.default, description=option.metadata["help"], **bounds)


_OPTION_FIELDS: dict[str, Any] = {
    name: _option_field(option) for name, option in CLASSIFY_OPTIONS.items()
}
Options: Any = create_model("Options", __base__=_OptionsBase, **_OPTION_FIELDS)


class Question(Options, Document):
    pass


class Batch(Options):
    documents: list[Document] = Field(max_length=MAX_BATCH)

    @model_validator(mode="after")
    def _few_explained(self) -> Self:
        if self.explain and len(self.documents) > MAX_EXPLAINED_BATCH:
            raise ValueError(f"with explain, send at most {MAX_EXPLAINED_BATCH} documents")
        return self


@router.post("/classify", response_model=documented(Answer))
async def classify(question: Question, request: Request) -> Response:
    """The answer for one document, as `cosimdb classify` gives it."""
    options = question.chosen()
    answer = await answer_text(store_of(request), question.text, fields=question.fields, **options)
    return _warned(reply(_with_id(answer, question)), request, options, question.fields)


@router.post("/classify-batch", response_model=documented(list[Answer]))
def classify_batch(batch: Batch, request: Request) -> Response:
    """An answer for each document, in order, and all from the same model."""
    documents = [document.record() for document in batch.documents]
    options = batch.chosen()
    answers = store_of(request).classify(documents, warn=False, **options)
    response = reply(list(map(_with_id, answers, batch.documents)))
    fields = {name for document in batch.documents for name in document.fields}
    return _warned(response, request, options, fields)


@router.get("/health")
def health(request: Request) -> Response:
    """`{"status": "ok"}` if the current model answers; else status 503."""
    store_of(request).classify_text("")
    return reply({"status": "ok"})


@router.get("/status")
def status(request: Request) -> Response:
    """What the store holds and what waits for a retrain, as `cosimdb status --json` gives it."""
    return reply(store_of(request).status())


def _warned(
    response: Response, request: Request, options: dict[str, Any], fields: Iterable[str]
) -> Response:
    """Add a header for each part of the request that the model could not meet."""
    store = store_of(request)
    for caveat in store.caveats(fields=fields, **options):
        in_ascii = caveat.encode("ascii", "backslashreplace").decode()
        response.headers.append("Cosimdb-Warning", in_ascii)
    return response


def _with_id(answer: Answer, document: Document) -> Answer:
    if document.id is not None:
        answer["id"] = document.id
    return answer
