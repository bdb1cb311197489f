"""File documents into a large taxonomy, and keep learning as labelled documents arrive."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosimdb.errors import CosimError, InputError, StoreBusyError

if TYPE_CHECKING:
    from cosimdb.api.estimator import CosimClassifier
    from cosimdb.api.store import Store, open
    from cosimdb.kernels.chisim import cosimilarity

__all__ = ["CosimClassifier", "CosimError", "InputError", "Store", "StoreBusyError"]
__all__ += ["cosimilarity", "open"]

# Loaded on first use, so that `cosimdb --help` does not wait for numba or DuckDB.
_HOMES = {
    "CosimClassifier": "api.estimator",
    "Store": "api.store",
    "cosimilarity": "kernels.chisim",
    "open": "api.store",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cosimdb' has no attribute {name!r}")
    return getattr(import_module(f"cosimdb.{_HOMES[name]}"), name)
