"""File documents into a large taxonomy, and keep learning as labelled documents arrive."""

from typing import TYPE_CHECKING

from cosimdb.errors import CosimError, InputError, StoreBusyError

__all__ = [
    "CosimClassifier",
    "CosimError",
    "InputError",
    "Store",
    "StoreBusyError",
    "__version__",
    "cosimilarity",
    "open",
    "warm",
]

if TYPE_CHECKING:
    from cosimdb.api.estimator import CosimClassifier
    from cosimdb.api.store import Store, open
    from cosimdb.cosim.chisim import cosimilarity
    from cosimdb.kernels.jit import warm

    __version__: str
else:

    def __getattr__(name: str) -> object:
        """Import a public name on first use, so that `--help` waits for no heavy library."""
        if name in ("Store", "open"):
            from cosimdb.api import store

            return getattr(store, name)
        if name == "CosimClassifier":
            from cosimdb.api.estimator import CosimClassifier

            return CosimClassifier
        if name == "cosimilarity":
            from cosimdb.cosim.chisim import cosimilarity

            return cosimilarity
        if name == "warm":
            from cosimdb.kernels.jit import warm

            return warm
        if name == "__version__":
            from importlib.metadata import version

            return version("cosimdb")
        raise AttributeError(f"module 'cosimdb' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
