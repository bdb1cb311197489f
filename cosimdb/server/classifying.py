"""The service's own JSON routes."""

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
    model_validator,
)

from cosimdb import records
from cosimdb.options import DEFAULT_TOP
from cosimdb.readers.cells import as_field
from cosimdb.records import Answer
from cosimdb.server.exchange import Text, answer_text, reply, store_of
from cosimdb.server.limits import MAX_BATCH, MAX_EXPLAINED_BATCH, MAX_TOP
from cosimdb.server.routes import StrictRoute
from cosimdb.server.schemas import documented
from cosimdb.taxonomy import MAX_DEPTH

router = APIRouter(tags=["Classify"], route_class=StrictRoute)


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


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt option must not pass unnoticed

    top: int = Field(5, ge=1, le=MAX_TOP, description="How many candidates to give.")
    precision: float | None = Field(
        None, gt=0, lt=1, description="Answer only where this share will be right, such as 0.95."
    )
    level: int | None = Field(
        None, ge=1, le=MAX_DEPTH, description="Answer at this depth of the hierarchy; the top is 1."
    )
    explain: bool = Field(False, description="Give the reasons for each candidate.")

    def chosen(self) -> dict[str, Any]:
        """As keywords for the store."""
        given = self.model_dump(include=set(Options.model_fields), exclude_defaults=True)
        return given | {"top": self.top if "top" in self.model_fields_set else DEFAULT_TOP}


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
    if question.fields:
        options["fields"] = question.fields
    answer = await answer_text(store_of(request), question.text, **options)
    return _warned(reply(_with_id(answer, question)), request, options, question.fields)


@router.post("/classify-batch", response_model=documented(list[Answer]))
def classify_batch(batch: Batch, request: Request) -> Response:
    """An answer for each document, in order, and all from the same model."""
    documents = [document.record() for document in batch.documents]
    options = batch.chosen()
    answers = store_of(request).classify(documents, **options)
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
    for caveat in store.caveats(top=options["top"], level=options.get("level"), fields=fields):
        in_ascii = caveat.encode("ascii", "backslashreplace").decode()
        response.headers.append("Cosimdb-Warning", in_ascii)
    return response


def _with_id(answer: Answer, document: Document) -> Answer:
    if document.id is not None:
        answer["id"] = document.id
    return answer
