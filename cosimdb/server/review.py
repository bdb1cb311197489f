"""What the review page asks for. Ids travel as parameters, since they may hold any character."""

from collections.abc import Iterable
from io import BytesIO
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from cosimdb.server.exchange import Text, reply, store_of
from cosimdb.server.limits import MAX_FINDINGS
from cosimdb.store.database import statement
from cosimdb.writers.rows import write_json_lines

router = APIRouter(prefix="/review", tags=["Review page"])
CHILDREN, MATCHES, WORDS, EXCERPT = 200, 30, 25, 2000


class Correction(BaseModel):
    id: Text = Field(description="A stored document's id.")
    labels: list[Text] = Field(min_length=1, description="All its labels, as category ids.")


class Corrections(BaseModel):
    corrections: list[Correction] = Field(min_length=1, max_length=2 * MAX_FINDINGS)


@router.get("/children")
def children(
    request: Request, parent: str | None = None, skip: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Response:
    """A page of the categories directly below `parent`, or of those at the top."""
    return reply(_rows(request, "children", parent=parent, skip=skip, top=CHILDREN))


@router.get("/search")
def search(request: Request, name: Annotated[str, Query(max_length=200)]) -> Response:
    """The categories whose name, synonyms or id hold all the given words."""
    return reply(_rows(request, "search", name=name.strip(), top=MATCHES))


@router.get("/category")
def category(request: Request, id: str) -> Response:
    """A category with its path, its count of documents and a few of them."""
    found = _rows(request, "category", id=id)
    if not found:
        raise HTTPException(404, f"No category has the id {id!r}.")
    return reply(found[0])


@router.get("/words")
def best_words(request: Request, category: str) -> Response:
    """The words that best mark a category, each with its co-similar words."""
    return reply(_rows(request, "best_words", category=category, top=WORDS))


@router.get("/similar")
def similar(request: Request, word: str) -> Response:
    """A word's co-similar words in each cluster, as `cosimdb similar` gives them."""
    return reply(store_of(request).similar(word))


@router.get("/findings")
def findings(
    request: Request,
    kind: Literal["labels", "unfiled", "confusions", "thin"] = "labels",
    top: Annotated[int, Query(ge=1, le=MAX_FINDINGS)] = MAX_FINDINGS,
) -> Response:
    """The rows of `cosimdb audit` with long texts cut short, and the names of their labels."""
    rows = store_of(request).audit(kind, top=top)
    ids: set[str] = set()
    for row in rows:
        if "text" in row:
            row["text"] = row["text"][:EXCERPT] + "…" * (len(row["text"]) > EXCERPT)
            ids.update(row["labels"], row.get("audit_options", ()))
    return reply({"findings": rows, "names": _names(request, ids)})


@router.post("/corrections", response_class=Response)
def corrections(body: Corrections, request: Request) -> Response:
    """The documents with their whole texts and new labels, as JSON Lines for `cosimdb ingest`."""
    labels = {correction.id: correction.labels for correction in body.corrections}
    texts = {row["id"]: row["text"] for row in _rows(request, "texts", ids=list(labels))}
    categories = set().union(*labels.values())
    _require("document", labels, texts)
    _require("category", categories, _names(request, categories))
    file = BytesIO()
    write_json_lines(({"id": id, "text": texts[id], "labels": labels[id]} for id in labels), file)
    headers = {"content-disposition": 'attachment; filename="corrections.jsonl"'}
    return Response(file.getvalue(), headers=headers, media_type="application/jsonl")


def _rows(request: Request, query: str, **parameters: Any) -> list[dict[str, Any]]:
    return store_of(request).sql(statement(f"review/{query}"), parameters)


def _names(request: Request, ids: Iterable[str]) -> dict[str, str]:
    return {row["id"]: row["name"] for row in _rows(request, "names", ids=list(ids))}


def _require(kind: str, wanted: Iterable[str], found: Iterable[str]) -> None:
    if unknown := set(wanted).difference(found):
        raise HTTPException(422, f"No {kind} has the id {min(unknown)!r}. Reload the findings.")
