"""What the service needs of a store. `cosimdb.open` gives one, which can in turn `serve`."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from cosimdb.records import Answer
from cosimdb.review.desk import Desk

Rows = list[dict[str, Any]]


class Store(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def review(self) -> Desk: ...
    @property
    def classify(self) -> Callable[..., Iterator[Answer]]: ...
    @property
    def classify_text(self) -> Callable[..., Answer]: ...
    def sql(self, query: str, parameters: Any = None) -> Rows: ...
    def similar(self, word: str) -> Rows: ...
    def status(self) -> Mapping[str, Any]: ...
