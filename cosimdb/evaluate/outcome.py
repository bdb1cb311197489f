"""One test document with its answer, as every measure sees it."""

from typing import NamedTuple

from cosimdb.records import Answer, Document


class Outcome(NamedTuple):
    document: Document
    truth: tuple[str, ...]  # category ids, which the taxonomy need not know
    answer: Answer
    reached: bool  # routing or the shortlist kept a true label

    @property
    def first(self) -> str | None:
        candidates = self.answer["candidates"]
        return candidates[0]["category"] if candidates else None

    @property
    def right(self) -> bool:
        return self.first in self.truth

    @property
    def answered(self) -> bool:
        """It got a label, without backing off."""
        return self.answer["decision"] == "answered" and bool(self.answer["labels"])

    @property
    def chosen(self) -> list[str]:
        """The labels given. Holding back is measured apart, so there the best guess stands in."""
        return self.answer["labels"] if self.answer["decision"] == "answered" else self.top(1)

    def top(self, k: int) -> list[str]:
        return [candidate["category"] for candidate in self.answer["candidates"][:k]]
