"""The service's own JSON routes: /classify, /classify-batch, /health and /status.

The docstrings of routes, here and in the other modules, are shown to users on the API page.
"""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Self, get_args, get_origin, get_type_hints, is_typeddict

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
from cosimdb.server.routes import (
    MAX_BATCH,
    StrictRoute,
    Text,
    classify_text,
    json_response,
    store_of,
)
from cosimdb.taxonomy import MAX_DEPTH

# docs/server.md states these two limits.
MAX_EXPLAINED_BATCH = 50
MAX_TOP = 100
OPTION_BOUNDS: dict[str, dict[str, Any]] = {
    "top": {"ge": 1, "le": MAX_TOP},
    "precision": {"gt": 0, "lt": 1},
    "level": {"ge": 1, "le": MAX_DEPTH},
}
"""The bounds that the API's schema shows. `ClassifyOptions` checks an option that has none here."""
Value = StrictBool | StrictInt | Text | FiniteFloat
Repeatable = Annotated[list[Text | StrictInt], Field(max_length=MAX_BATCH)] | Text
"""An option that the command line takes several times."""

router = APIRouter(tags=["Classify"], route_class=StrictRoute)


class Document(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    text: Text = Field(description="The document's text.")
    id: Text | None = Field(None, description="Comes back in the answer. Default: the text's hash.")
    fields: dict[Text, Value | list[Value] | None] = Field(
        default_factory=dict,
        description="Its structured fields by name, such as a brand, and what rules read.",
    )

    def to_record(self) -> records.Document:
        """Return the document as the store takes it, with the hash of its content as its id."""
        values = {name: as_field(value) for name, value in self.fields.items()}
        present = {name: value for name, value in values.items() if value is not None}
        id = records.text_id(self.text, present)
        return records.Document(id, self.text, metadata=self.fields, fields=present)


class _OptionsBase(BaseModel):
    """The methods of `Options`, whose fields are made from those of `ClassifyOptions`."""

    model_config = ConfigDict(extra="forbid")  # a misspelt option must not pass unnoticed

    def chosen_options(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, as keywords for the store."""
        chosen = {}
        for name, option in CLASSIFY_OPTIONS.items():
            value = getattr(self, name)
            if value != option.default:
                chosen[name] = value
        return chosen

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        """Refuse bad options with status 422. Left to the store, they would give a 503."""
        try:
            ClassifyOptions(**self.chosen_options())
        except CosimError as error:
            raise ValueError(str(error)) from None
        return self


def _options_model() -> Any:
    """Return a pydantic model with a field for each field of `ClassifyOptions`."""
    fields: dict[str, Any] = {}
    for name, option in CLASSIFY_OPTIONS.items():
        bounds = OPTION_BOUNDS.get(name, {})
        field = Field(option.default, description=option.metadata["help"], **bounds)
        is_repeatable = option.default == ()
        fields[name] = (Repeatable if is_repeatable else option.type, field)
    return create_model("Options", __base__=_OptionsBase, **fields)


Options: Any = _options_model()


class Question(Options, Document):
    pass


class Batch(Options):
    documents: list[Document] = Field(max_length=MAX_BATCH)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.explain and len(self.documents) > MAX_EXPLAINED_BATCH:
            raise ValueError(f"with explain, send at most {MAX_EXPLAINED_BATCH} documents")
        return self


@cache
def _as_pydantic(annotation: Any) -> Any:
    """Return the type with a pydantic model in place of each TypedDict, for the OpenAPI schema.

    Before Python 3.12, pydantic cannot read a `typing.TypedDict` itself.
    """
    if get_origin(annotation) is list:
        (item,) = get_args(annotation)
        return list.__class_getitem__(_as_pydantic(item))
    if not is_typeddict(annotation):
        return annotation
    fields: dict[str, Any] = {}
    for name, field_type in get_type_hints(annotation).items():
        is_required = name in annotation.__required_keys__
        fields[name] = (_as_pydantic(field_type), ... if is_required else None)
    return create_model(annotation.__name__, **fields)


@router.post("/classify", response_model=_as_pydantic(Answer))
async def classify(question: Question, request: Request) -> Response:
    """The answer for one document, as `cosimdb classify` gives it."""
    store = store_of(request)
    options = question.chosen_options()
    answer = await classify_text(store, question.text, fields=question.fields, **options)
    response = json_response(_with_given_id(answer, question))
    _add_warnings(response, store.caveats(fields=question.fields, **options))
    return response


@router.post("/classify-batch", response_model=_as_pydantic(list[Answer]))
def classify_batch(batch: Batch, request: Request) -> Response:
    """An answer for each document, in order, and all from the same model."""
    store = store_of(request)
    options = batch.chosen_options()
    documents = [document.to_record() for document in batch.documents]
    answers = store.classify(documents, warn=False, **options)
    response = json_response(list(map(_with_given_id, answers, batch.documents)))
    field_names = {name for document in batch.documents for name in document.fields}
    _add_warnings(response, store.caveats(fields=field_names, **options))
    return response


@router.get("/health")
def health(request: Request) -> Response:
    """`{"status": "ok"}` if the current model answers; else status 503."""
    store_of(request).classify_text("")
    return json_response({"status": "ok"})


@router.get("/status")
def status(request: Request) -> Response:
    """What the store holds and what waits for a retrain, as `cosimdb status --json` gives it."""
    return json_response(store_of(request).status())


def _add_warnings(response: Response, caveats: Iterable[str]) -> None:
    """Add a header for each part of the request that the model could not meet."""
    for caveat in caveats:
        in_ascii = caveat.encode("ascii", "backslashreplace").decode()
        response.headers.append("Cosimdb-Warning", in_ascii)


def _with_given_id(answer: Answer, document: Document) -> Answer:
    if document.id is not None:
        answer["id"] = document.id
    return answer
