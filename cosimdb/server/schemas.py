"""The OpenAPI schemas of answers, derived from cosimdb.records so that they cannot drift apart."""

from functools import cache
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import create_model


@cache
def documented(hint: Any) -> Any:
    """The type with a model for each TypedDict, which pydantic cannot read before Python 3.12."""
    if get_origin(hint) is list:
        return list.__class_getitem__(documented(get_args(hint)[0]))
    if not is_typeddict(hint):
        return hint
    fields: dict[str, Any] = {
        name: (documented(kind), ... if name in hint.__required_keys__ else None)
        for name, kind in get_type_hints(hint).items()
    }
    return create_model(hint.__name__, **fields)
