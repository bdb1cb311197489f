"""Measures of how well answers match the true labels."""

from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.summary import summarise
from cosimdb.evaluate.wording import for_people

__all__ = ["Outcome", "for_people", "summarise"]
