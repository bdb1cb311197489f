"""The taxonomy, as the review page asks for it. Ids are parameters, as they hold any character."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from cosimdb.server.exchange import reply, rows, store_of
from cosimdb.server.routes import StrictRoute

router = APIRouter(prefix="/review", tags=["Categories"], route_class=StrictRoute)
CHILDREN, MATCHES, WORDS = 200, 30, 25


@router.get("/children")
def children(
    request: Request,
    parent: Annotated[str | None, Query(description="A category's id. Default: the top.")] = None,
    skip: Annotated[int, Query(ge=0, lt=2**31, description="How many to leave out.")] = 0,
) -> Response:
    """Up to 200 of the categories directly below `parent`. `siblings` counts them all."""
    return reply(rows(request, "review/children", parent=parent, skip=skip, top=CHILDREN))


@router.get("/search")
def search(request: Request, name: Annotated[str, Query(max_length=200)]) -> Response:
    """Up to 30 categories whose name, synonyms or id hold all the words. `matches` counts all."""
    return reply(rows(request, "review/search", name=name.strip(), top=MATCHES))


@router.get("/names")
def names(request: Request, id: Annotated[list[str], Query(default_factory=list)]) -> Response:
    """The names of those ids that are categories now. The model may know others until a retrain."""
    return reply(rows(request, "review/names", ids=id))


@router.get("/category")
def category(request: Request, id: str) -> Response:
    """A category with its path, its count of documents and a few of them."""
    found = rows(request, "review/category", id=id)
    if not found:
        raise HTTPException(404, f"No category has the id {id!r}.")
    return reply(found[0])


@router.get("/words")
def best_words(request: Request, category: str) -> Response:
    """The 25 words that best mark a category, each with words that are used like it."""
    return reply(rows(request, "review/best_words", category=category, top=WORDS))


@router.get("/similar")
def similar(request: Request, word: str) -> Response:
    """The words that are used like this one in each cluster, as `cosimdb similar` gives them."""
    return reply(store_of(request).similar(word))
