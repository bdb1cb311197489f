"""A request for each route, made of this store's own ids, for the API page to show and to send."""

import json
import shlex
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from cosimdb.server.served import Store
from cosimdb.store.schema import statement

JSON, FORM = "application/json", "application/x-www-form-urlencoded"


class Example(NamedTuple):
    address: str  # relative to the service's root
    body: str = ""
    media: str = JSON
    answer: Any = None  # given only where sending the request would change the store

    def command(self, root: str, token: bool) -> str:
        """
        >>> Example("classify", '{"text": "kayak"}').command("http://localhost/", False)
        'curl http://localhost/classify --json \\'{"text": "kayak"}\\''
        """
        body = ["--json" if self.media == JSON else "--data", self.body] if self.body else []
        bearer = ' --oauth2-bearer "$COSIMDB_TOKEN"' if token and self.answer else ""
        return shlex.join(["curl", root + self.address, *body]) + bearer


def examples(store: Store) -> dict[str, Example]:
    """By the route's path."""
    (sample,) = store.sql(statement("review/sample"))
    category, text, document = sample["category"], sample["name"], sample["document"]
    project = f"v1/projects/{quote(store.path.name, safe='')}"
    decision = {"id": document, "version": "VERSION", "labels": [category]}
    recorded = {"id": 1, "decided": "2030-01-31T09:00:00Z", "reviewer": None, "document": document}
    recorded |= {"kind": "next", "old_labels": [], "labels": [category], "undoes": None}
    undone = recorded | {"id": 2, "old_labels": [category], "labels": [], "undoes": 1}
    queries = {
        "health": {},
        "status": {},
        "v1/": {},
        "v1/projects": {},
        "review/children": {},
        "review/search": {"name": text},
        "review/names": {"id": category},
        "review/category": {"id": category},
        "review/words": {"category": category},
        "review/similar": {"word": next(iter(text.split()), "")},
        "review/findings": {"kind": "thin", "top": 2},
        "review/document": {"id": document},
        "review/generation": {},
    }
    return {
        **{
            f"/{path}": Example(f"{path}?{urlencode(it)}".rstrip("?"))
            for path, it in queries.items()
        },
        "/classify": _posted("classify", {"text": text, "top": 1}),
        "/classify-batch": _posted(
            "classify-batch", {"documents": [{"id": "a", "text": text}], "top": 1}
        ),
        "/v1/projects/{project_id}": Example(project),
        "/v1/projects/{project_id}/suggest": Example(
            f"{project}/suggest", urlencode({"text": text, "limit": 2}), FORM
        ),
        "/v1/projects/{project_id}/suggest-batch": _posted(
            f"{project}/suggest-batch?limit=1", {"documents": [{"document_id": "a", "text": text}]}
        ),
        "/review/decide": _posted("review/decide", decision, recorded),
        "/review/undo": _posted("review/undo", {"decision": 1}, undone),
    }


def _posted(address: str, body: Any, answer: Any = None) -> Example:
    return Example(address, json.dumps(body, ensure_ascii=False), JSON, answer)
