"""The routes that the review page calls: the taxonomy, the queues of documents, and decisions.

Ids are query parameters and not parts of a path, since they may hold any character.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from cosimdb.model.reasons import CLASHING_RULES
from cosimdb.records import Answer
from cosimdb.server.routes import (
    Rows,
    Store,
    StrictRoute,
    Text,
    json_response,
    run_statement,
    store_of,
)
from cosimdb.server.security import require_permission
from cosimdb.store.schema import statement

# The routes' docstrings state these three.
CHILDREN_PER_PAGE = 200
MAX_MATCHES = 30
MAX_WORDS = 25

DEFAULT_FINDINGS = 200
MAX_FINDINGS = 5000
EXCERPT_CHARACTERS = 200
MAX_LABELS = 1000

category_router = APIRouter(prefix="/review", tags=["Categories"], route_class=StrictRoute)
decision_router = APIRouter(prefix="/review", tags=["Review"], route_class=StrictRoute)

Kind = Literal["next", "labels", "unfiled", "random", "decisions", "confusions", "thin"]
Reviewer = Annotated[str | None, Field(max_length=100, description="Who decides, for the record.")]
Top = Annotated[int, Query(ge=1, le=MAX_FINDINGS, description="How many to give.")]
Page = Annotated[str, Query(max_length=40, description="Names the page that shows the document.")]


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Text = Field(description="A stored document's id.")
    version: Text = Field(description="The document's version, from /review/document.")
    labels: list[Text] = Field(max_length=MAX_LABELS, description="All its labels, as ids.")
    gold: bool = Field(False, description="Move an unlabelled document to the gold sample.")
    reviewer: Reviewer = None


class Undoing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: int = Field(ge=1, lt=2**31, description="The decision's id.")
    reviewer: Reviewer = None


class DecisionQuery(BaseModel):
    reviewer: str | None = Field(default=None, description="Who made or undid it.")
    text: str | None = Field(default=None, description="A part of the document's text, or its id.")
    category: str | None = Field(default=None, description="A label's id, or part of its name.")
    before: int | None = Field(default=None, ge=1, le=2**31, description="Only lower ids.")
    top: int = Field(default=DEFAULT_FINDINGS, ge=1, le=MAX_FINDINGS, description="How many.")


@category_router.get("/children")
def children(
    request: Request,
    parent: Annotated[str | None, Query(description="A category's id. Default: the top.")] = None,
    skip: Annotated[int, Query(ge=0, lt=2**31, description="How many to leave out.")] = 0,
) -> Response:
    """Up to 200 of the categories directly below `parent`. `siblings` counts them all."""
    store = store_of(request)
    rows = store.review.published(
        "review/children", parent=parent, skip=skip, top=CHILDREN_PER_PAGE
    )
    return json_response(rows)


@category_router.get("/search")
def search(request: Request, name: Annotated[str, Query(max_length=200)]) -> Response:
    """Up to 30 categories whose name, synonyms or id hold all the words. `matches` counts all."""
    rows = store_of(request).review.published("review/search", name=name.strip(), top=MAX_MATCHES)
    return json_response(rows)


@category_router.get("/names")
def names(request: Request, id: Annotated[list[str], Query(default_factory=list)]) -> Response:
    """The names of those ids that are categories now. The model may know others until a retrain."""
    rows = store_of(request).review.published("review/names", ids=id)
    return json_response(rows)


@category_router.get("/category")
def category(request: Request, id: str) -> Response:
    """A category with its path, its count of documents and a few of them."""
    rows = store_of(request).review.published("review/category", id=id)
    if not rows:
        raise HTTPException(404, f"No category has the id {id!r}.")
    return json_response(rows[0])


@category_router.get("/words")
def best_words(request: Request, category: str) -> Response:
    """The 25 words that best mark a category, each with words that are used like it."""
    rows = store_of(request).review.published("review/best_words", category=category, top=MAX_WORDS)
    return json_response(rows)


@category_router.get("/similar")
def similar(request: Request, word: str) -> Response:
    """The words that are used like this one in each cluster, as `cosimdb similar` gives them."""
    return json_response(store_of(request).similar(word))


@decision_router.get("/findings")
def findings(request: Request, kind: Kind = "labels", top: Top = DEFAULT_FINDINGS) -> Response:
    """The first rows of `cosimdb audit` with texts cut short, and their `total`.

    The kind `decisions` gives the latest rows of /review/decisions.
    """
    store = store_of(request)
    # Asked first, so that a change during the query makes the page ask again.
    generation = store.review.generation()
    if kind == "decisions":
        rows = run_statement(store, "review/decisions", **DecisionQuery(top=top).model_dump())
        total = rows[0]["matches"] if rows else 0
    else:
        rows = run_statement(store, f"audit/{kind}", top=top)
        total = len(rows) if len(rows) < top else _count_findings(store, f"audit/{kind}")
    (labelling,) = store.review.published("review/several_labels")
    return json_response(
        {"findings": _with_excerpts(rows), "total": total, "generation": generation, **labelling}
    )


@decision_router.get("/decisions")
def decisions(request: Request, query: Annotated[DecisionQuery, Query()]) -> Response:
    """The latest decisions that pass the filters, with who undid or superseded each.

    For the next page, give the last one's id as `before`. `matches` counts all pages.
    """
    rows = run_statement(store_of(request), "review/decisions", **query.model_dump())
    return json_response(_with_excerpts(rows))


@decision_router.get("/reviewers")
def reviewers(request: Request) -> Response:
    """The names under which decisions were made or undone."""
    rows = run_statement(store_of(request), "review/reviewers")
    return json_response([row["reviewer"] for row in rows])


@decision_router.get("/document")
def document(
    request: Request,
    id: str,
    offer: Annotated[list[str], Query(default_factory=list, description="More ids to offer.")],
    page: Page = "",
) -> Response:
    """A document as decided so far, with its `version` and a shortlist of `options`.

    `lost` has the labels that a revision took away. The `options` include their successors.
    `rule` names the rules that decide or restrict them.
    It is `busy` if another page shows it, or did in the last two minutes.
    """
    store = store_of(request)
    generation = store.review.generation()
    stored = store.review.look(id)
    is_free = request.app.state.claims.claim(page, id) if page else True
    lost = stored["lost"]
    successors = [id for label in lost for id in [label["suggestion"], *label["options"]] if id]
    answer, offered = store.review.advise(id, [*successors, *offer])
    return json_response(
        {
            "generation": generation,
            **stored,
            "busy": not is_free,
            "options": _shortlist(store, stored["labels"], answer, offered),
            "rule": answer.get("rule"),
            "calibrated": answer.get("calibrated", True),
        }
    )


@decision_router.post("/decide", dependencies=[Depends(require_permission)])
def decide(decision: Decision, request: Request) -> Response:
    """Store a decision; it is on the disk when the reply comes. Status 409 if it is stale."""
    return json_response(store_of(request).review.decide(**decision.model_dump()))


@decision_router.post("/undo", dependencies=[Depends(require_permission)])
def undo(undoing: Undoing, request: Request) -> Response:
    """Take a decision back. Status 409 if its document has changed since."""
    return json_response(store_of(request).review.undo(**undoing.model_dump()))


@decision_router.get("/generation")
def generation(
    request: Request,
    page: Page = "",
    showing: Annotated[str | None, Query(description="The id of that document.")] = None,
) -> Response:
    """A name that changes with each ingest or retrain.

    The page asks it every two seconds, which also keeps its document `busy` for other pages.
    """
    if page and showing is not None:
        request.app.state.claims.renew(page, showing)
    return json_response({"generation": store_of(request).review.generation()})


def _with_excerpts(rows: Rows) -> Rows:
    """Return the rows with their texts cut short."""
    return [
        row | {"text": row["text"][:EXCERPT_CHARACTERS]} if row.get("text") else row for row in rows
    ]


def _count_findings(store: Store, name: str) -> int:
    """Return how many rows a statement gives when its `top` sets no limit."""
    query = statement(name).rstrip().rstrip(";")
    (row,) = store.sql(f"SELECT count(*) AS total FROM ({query})", {"top": None})
    return row["total"]


def _shortlist(
    store: Store, labels: Sequence[str], answer: Answer, offered_ids: Sequence[str]
) -> Rows:
    """Return the categories that a reviewer is offered for a document, the likeliest first.

    They are its labels, the offered ids and the answer's candidates, less those that the taxonomy
    no longer has.
    """
    is_clash = answer.get("reason") == CLASHING_RULES
    candidates = answer["candidates"] if answer["labels"] or is_clash else []
    probabilities = {candidate["category"]: candidate["probability"] for candidate in candidates}
    ids = list(dict.fromkeys([*labels, *offered_ids, *probabilities]))
    if labels:  # the model has learnt them, so its figures would only repeat them
        probabilities = {}
    current = {row["id"]: row for row in store.review.published("review/names", ids=ids)}
    options = [current[id] | {"probability": probabilities.get(id)} for id in ids if id in current]
    options.sort(key=lambda option: option["probability"] or 0, reverse=True)
    return options
