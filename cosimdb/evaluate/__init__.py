"""Measures of how well answers match the true labels. docs/measures.md defines each one."""

from cosimdb.evaluate.measures import Outcome
from cosimdb.evaluate.summary import for_people, summarise

__all__ = ["Outcome", "for_people", "summarise"]
