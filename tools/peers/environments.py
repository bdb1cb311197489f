"""The peers' Python environments, made on demand by uv outside the project."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Environment(NamedTuple):
    packages: tuple[str, ...]
    without_dependencies: tuple[str, ...] = ()


class Peer(NamedTuple):
    module: str  # in this package
    environment: Environment


_COMMON = ("orjson", "scikit-learn==1.9.1")
_GENERAL = Environment((*_COMMON, "omikuji==0.5.2", "fasttext-wheel==0.9.2"))
# PECOS needs NumPy 1, and asks for PyTorch, which XR-Linear never uses.
_PECOS = Environment((*_COMMON, "numpy<2", "scipy<1.14"), ("libpecos==1.2.8",))

PEERS = {
    "pecos": Peer("xr_linear", _PECOS),
    "omikuji": Peer("bonsai", _GENERAL),
    "fasttext": Peer("fast_text", _GENERAL),
    "svm": Peer("flat_svm", _GENERAL),
}


def interpreter(environment: Environment) -> Path:
    """The environment's Python. A changed list of packages gets a new environment."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = hashlib.sha256(repr((environment, sys.version)).encode()).hexdigest()[:12]
    folder = cache / "cosimdb-peers" / digest
    if not (folder / "complete").exists():
        _create(environment, folder)
        (folder / "complete").touch()
    return folder / "bin" / "python"


def _create(environment: Environment, folder: Path) -> None:
    print(f"Installing peers in {folder}", file=sys.stderr)
    _uv("venv", "--clear", "--python", sys.executable, folder)
    # Without bytecode, a peer's first timed run would include compiling its imports.
    install = ("pip", "install", "--compile-bytecode", "--python", folder)
    _uv(*install, *environment.packages)
    if environment.without_dependencies:
        _uv(*install, "--no-deps", *environment.without_dependencies)


def _uv(*arguments: str | Path) -> None:
    subprocess.run(["uv", "--quiet", *arguments], check=True)
