"""The methods that can be compared, and how they are named: `flat-svm`, `paper:routes=3`."""

from collections.abc import Sequence
from typing import NamedTuple

from cosimdb.errors import CosimError
from cosimdb.settings import METHODS, Settings, read_settings


class Contender(NamedTuple):
    title: str  # as the user gave it
    settings: Settings | None  # None for a system of the challenge

    @property
    def reads_fields(self) -> bool:
        return self.settings is not None and self.settings.method == "cosim"


def choose(titles: Sequence[str], stored: Settings) -> list[Contender]:
    """With no titles, every method. Ours start from the store's settings."""
    return [_parse(title, stored) for title in dict.fromkeys(titles or (*METHODS, *_systems()))]


def _parse(title: str, stored: Settings) -> Contender:
    name, _, assignments = title.partition(":")
    if name in METHODS:
        values = read_settings(None, assignments.split(",") if assignments else [])
        return Contender(title, stored.changed(values | {"method": name}))
    if name not in _systems():
        known = ", ".join([*METHODS, *_systems()])
        raise CosimError(f"there is no method {name!r}. Choose from: {known}.")
    if assignments:
        raise CosimError(f"{name} takes no settings; only {' and '.join(METHODS)} do.")
    return Contender(name, None)


def _systems() -> list[str]:
    """Imported late, so that our own methods can be compared without scikit-learn."""
    from cosimdb.compare.systems import SYSTEMS

    return list(SYSTEMS)
