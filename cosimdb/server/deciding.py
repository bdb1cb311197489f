"""The queues of documents that need a person, and the decisions that people make on them."""

import time
from threading import Lock
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from cosimdb.server.exchange import Text, reply, rows, store_of
from cosimdb.server.limits import MAX_FINDINGS, MAX_LABELS
from cosimdb.server.permission import require_permission
from cosimdb.server.routes import StrictRoute
from cosimdb.server.shortlist import shortlist
from cosimdb.store.schema import statement

router = APIRouter(prefix="/review", tags=["Review"], route_class=StrictRoute)
EXCERPT, LISTED = 200, 200
LISTS = {"random": "review/random", "decisions": "review/decisions"}
"""The lists that are not kinds of audit."""

Kind = Literal["next", "labels", "unfiled", "random", "decisions", "confusions", "thin"]
Reviewer = Annotated[str | None, Field(max_length=100, description="Who decides, for the record.")]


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


class Attendance:
    """Which document each open page shows, so that reviewers of one queue get different ones.

    It only saves work. What keeps them from overwriting each other is the version.
    """

    SECONDS, PAGES = 120, 1000

    def __init__(self) -> None:
        self._shown: dict[str, tuple[str, float]] = {}
        self._lock = Lock()

    def claim(self, page: str, document: str) -> bool:
        """False if another page has shown the document lately."""
        now = time.monotonic()
        with self._lock:
            others = [
                (name, it) for name, it in self._shown.items() if name != page and it[1] > now
            ]
            self._shown = dict(others[-self.PAGES :])
            free = all(shown != document for shown, _ in self._shown.values())
            if free:
                self._shown[page] = document, now + self.SECONDS
        return free


@router.get("/findings")
def findings(
    request: Request,
    kind: Kind = "labels",
    top: Annotated[int, Query(ge=1, le=MAX_FINDINGS, description="How many to give.")] = LISTED,
) -> Response:
    """The first rows of `cosimdb audit` with texts cut short, and their `total`.

    `random` lists unlabelled documents for the gold sample, and `decisions` the latest decisions.
    """
    store, name = store_of(request), LISTS.get(kind, f"audit/{kind}")
    generation, found = store.review.generation(), rows(request, name, top=top)
    total = len(found)
    if total == top:
        counting = f"SELECT count(*) AS total FROM ({statement(name).rstrip().rstrip(';')})"
        total = store.sql(counting, {"top": None})[0]["total"]
    for row in found:
        if text := row.get("text"):
            row["text"] = text[:EXCERPT]
    (labelling,) = rows(request, "review/several_labels")
    return reply({"findings": found, "total": total, "generation": generation, **labelling})


@router.get("/document")
def document(
    request: Request,
    id: str,
    offer: Annotated[list[str], Query(default_factory=list, description="More ids to offer.")],
    page: Annotated[str, Query(max_length=40, description="Names the page that shows it.")] = "",
) -> Response:
    """A document as decided so far, with its `version` and a shortlist of `options`.

    It is `busy` if another page has shown it in the last two minutes.
    """
    store = store_of(request)
    found: dict[str, Any] = {"generation": store.review.generation(), **store.review.look(id)}
    found["busy"] = bool(page) and not request.app.state.attendance.claim(page, id)
    return reply(found | shortlist(store, found, offer))


@router.post("/decide", dependencies=[Depends(require_permission)])
def decide(decision: Decision, request: Request) -> Response:
    """Store a decision; it is on the disk when the reply comes. Status 409 if it is stale."""
    return reply(store_of(request).review.decide(**decision.model_dump()))


@router.post("/undo", dependencies=[Depends(require_permission)])
def undo(undoing: Undoing, request: Request) -> Response:
    """Take a decision back. Status 409 if its document has changed since."""
    return reply(store_of(request).review.undo(**undoing.model_dump()))


@router.get("/generation")
def generation(request: Request) -> Response:
    """A name that changes with each ingest or retrain. The page asks it every two seconds."""
    return reply({"generation": store_of(request).review.generation()})
