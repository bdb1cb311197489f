"""The shared catalogue, trained by the published method."""

from functools import partial

from tests import shop
from tests.shop import DEPARTMENTS, EDGES, candidates, documents, model_of, stocked, write_pairs

__all__ = ["DEPARTMENTS", "EDGES", "candidates", "documents", "model_of", "stocked", "write_pairs"]

trained = partial(shop.trained, method="paper")
