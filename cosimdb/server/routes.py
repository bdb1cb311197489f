"""Routes that refuse a query parameter which they would not read."""

from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from cosimdb.readers.cells import listed, shown


class StrictRoute(APIRoute):
    """FastAPI itself ignores an unknown parameter. A dependency would slow every request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            if request.scope["query_string"]:
                self._check_parameters(request)
            return await handle(request)

        return checked

    def _check_parameters(self, request: Request) -> None:
        for name in request.query_params:
            if name not in self._parameters:
                known = listed(self._parameters) or "none"
                cause = f"{shown(name)} is not a query parameter of this route. It takes {known}."
                raise HTTPException(422, cause)

    @cached_property
    def _parameters(self) -> list[str]:
        names: list[str] = []
        for parameter in self.dependant.query_params:
            model = parameter.field_info.annotation
            if isinstance(model, type) and issubclass(model, BaseModel):
                names += model.model_fields
            else:
                names.append(parameter.alias)
        return names
