"""The two HTML pages: the review page, and the API page with an example for each route."""

import json
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from cosimdb.server.routes import FORM_TYPE, JSON_TYPE, Store, run_statement, store_of

BOUND_FORMATS = {
    "minimum": "≥ {:,.0f}",
    "exclusiveMinimum": "> {:,.0f}",
    "maximum": "≤ {:,.0f}",
    "exclusiveMaximum": "< {:,.0f}",
    "maxItems": "(at most {:,})",
}
"""How the API page writes each of JSON Schema's bounds."""

router = APIRouter(include_in_schema=False)
_templates = Environment(loader=PackageLoader("cosimdb.server"), autoescape=True)
_templates.policies["json.dumps_kwargs"] = {"sort_keys": False}


@router.get("/")
def review_page(request: Request) -> HTMLResponse:
    return _render(request, "review.html", generation=store_of(request).review.generation())


@router.get("/docs")
def api_page(request: Request) -> HTMLResponse:
    page_url = str(request.url.replace(query=""))
    return _render(
        request,
        "api.html",
        api=request.app.openapi(),
        examples=_examples(store_of(request)),
        root=page_url.removesuffix("docs"),
        type_name=_type_name,
    )


def _render(request: Request, template: str, **values: Any) -> HTMLResponse:
    permission = request.app.state.permission
    page = _templates.get_template(template).render(
        store=store_of(request).path.name,
        edit=permission.edit,
        needs_token=bool(permission.token),
        **values,
    )
    return HTMLResponse(page)


def _type_name(schema: Mapping[str, Any]) -> str:
    """Return a JSON Schema's type and bounds in a few words.

    >>> _type_name({"type": "array", "items": {"$ref": "#/components/schemas/Answer"}})
    'list of Answer'
    """
    if "$ref" in schema:
        return schema["$ref"].split("/")[-1]
    if "anyOf" in schema:
        return " or ".join(map(_type_name, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(schema["enum"])
    name = f"list of {_type_name(schema['items'])}" if "items" in schema else schema.get("type", "")
    bounds = [form.format(schema[key]) for key, form in BOUND_FORMATS.items() if key in schema]
    return " ".join([name, *bounds])


class Example(NamedTuple):
    """A request that the API page shows. The page also sends it, unless it has an `answer`."""

    address: str  # relative to the service's root
    body: str = ""
    media: str = JSON_TYPE
    answer: Any = None  # a made-up one, for a request that would change the store

    def command(self, root: str, needs_token: bool) -> str:
        """Return the request as a curl command.

        >>> print(Example("classify", '{"text": "kayak"}').command("http://localhost/", False))
        curl http://localhost/classify --json '{"text": "kayak"}'
        """
        words = ["curl", root + self.address]
        if self.body:
            words += ["--json" if self.media == JSON_TYPE else "--data", self.body]
        command = shlex.join(words)
        changes_store = self.answer is not None
        if needs_token and changes_store:
            command += ' --oauth2-bearer "$COSIMDB_TOKEN"'
        return command


def _examples(store: Store) -> dict[str, Example]:
    """Return an example for each route's path, made of this store's own ids and names."""
    (sample,) = run_statement(store, "review/sample")
    category = sample["category"]
    document = sample["document"]
    text = sample["name"]
    first_word = next(iter(text.split()), "")
    project = f"v1/projects/{quote(store.path.name, safe='')}"
    decided = {
        "id": 1,
        "decided": "2030-01-31T09:00:00Z",
        "reviewer": None,
        "document": document,
        "kind": "next",
        "old_labels": [],
        "labels": [category],
        "undoes": None,
        "copies": 0,
    }
    undone = decided | {"id": 2, "old_labels": [category], "labels": [], "undoes": 1}
    return {
        "/classify": _post("classify", {"text": text, "top": 1}),
        "/classify-batch": _post(
            "classify-batch", {"documents": [{"id": "a", "text": text}], "top": 1}
        ),
        "/health": _get("health"),
        "/status": _get("status"),
        "/v1/": _get("v1/"),
        "/v1/projects": _get("v1/projects"),
        "/v1/projects/{project_id}": _get(project),
        "/v1/projects/{project_id}/suggest": Example(
            f"{project}/suggest", urlencode({"text": text, "limit": 2}), FORM_TYPE
        ),
        "/v1/projects/{project_id}/suggest-batch": _post(
            f"{project}/suggest-batch?limit=1", {"documents": [{"document_id": "a", "text": text}]}
        ),
        "/review/children": _get("review/children"),
        "/review/search": _get("review/search", name=text),
        "/review/names": _get("review/names", id=category),
        "/review/category": _get("review/category", id=category),
        "/review/words": _get("review/words", category=category),
        "/review/similar": _get("review/similar", word=first_word),
        "/review/findings": _get("review/findings", kind="thin", top=2),
        "/review/decisions": _get("review/decisions", top=2),
        "/review/reviewers": _get("review/reviewers"),
        "/review/document": _get("review/document", id=document),
        "/review/decide": _post(
            "review/decide", {"id": document, "version": "VERSION", "labels": [category]}, decided
        ),
        "/review/undo": _post("review/undo", {"decision": 1}, undone),
        "/review/generation": _get("review/generation"),
    }


def _get(path: str, **parameters: Any) -> Example:
    return Example(f"{path}?{urlencode(parameters)}" if parameters else path)


def _post(address: str, body: Any, answer: Any = None) -> Example:
    return Example(address, json.dumps(body, ensure_ascii=False), JSON_TYPE, answer)
