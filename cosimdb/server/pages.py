"""The review page, and the page that presents the OpenAPI description."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from cosimdb.server.examples import examples
from cosimdb.server.exchange import store_of

router = APIRouter(include_in_schema=False)
_templates = Environment(loader=PackageLoader("cosimdb.server"), autoescape=True)
_templates.policies["json.dumps_kwargs"] = {"sort_keys": False}
_BOUNDS = {
    "minimum": "≥ {:,.0f}",
    "exclusiveMinimum": "> {:,.0f}",
    "maximum": "≤ {:,.0f}",
    "exclusiveMaximum": "< {:,.0f}",
    "maxItems": "(at most {:,})",
}


@router.get("/")
def review_page(request: Request) -> HTMLResponse:
    return _page(request, "review.html", generation=store_of(request).review.generation())


@router.get("/docs")
def api_page(request: Request) -> HTMLResponse:
    shown = {"api": request.app.openapi(), "examples": examples(store_of(request))}
    root = str(request.url.replace(query="")).removesuffix("docs")
    return _page(request, "api.html", **shown, root=root, type_name=type_name)


def type_name(schema: Mapping[str, Any]) -> str:
    """
    >>> type_name({"type": "array", "items": {"$ref": "#/components/schemas/Answer"}})
    'list of Answer'
    """
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(map(type_name, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(schema["enum"])
    name = f"list of {type_name(schema['items'])}" if "items" in schema else schema.get("type", "")
    return " ".join([name, *(_BOUNDS[key].format(schema[key]) for key in _BOUNDS if key in schema)])


def _page(request: Request, template: str, **values: Any) -> HTMLResponse:
    permission = request.app.state.permission
    values |= {"edit": permission.edit, "needs_token": bool(permission.token)}
    page = _templates.get_template(template).render(store=store_of(request).path.name, **values)
    return HTMLResponse(page)
