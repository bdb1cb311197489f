"""Measures of how well answers match the true labels."""

from cosimdb.evaluate.outcome import Outcome
from cosimdb.evaluate.summary import summarise

__all__ = ["Outcome", "summarise"]
