"""Every setting, with its range. A store remembers the settings of its last retrain."""

import logging
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from cosimdb.errors import CosimError, InputError

log = logging.getLogger("cosimdb")
METHODS = ("cosim", "paper")

# The setting `without` takes these, beside the names of signals and features.
VECTORS = "vectors"
CHISIM_START = "vectors.chisim"  # without it, the vectors start at random

_SAVED_BY_EVERY_FORMAT_2_STORE = {"bridge_steps"}
"""Removed settings that get no warning, since few users ever chose them."""


def _setting(
    default: Any, allowed: tuple, about: str, *, method: str = "", fitted: bool = True
) -> Any:
    """Declare a field of `Settings`.

    `allowed` is a number's lowest and highest value, or a text's choices, or empty for any text.
    `method` names the only method that reads the setting, if there is one. The model depends on a
    `fitted` setting, so changing that starts a full build.
    """
    details = {"allowed": allowed, "about": about, "method": method, "fitted": fitted}
    return field(default=default, metadata=details)


@dataclass(frozen=True)
class Settings:
    """The settings of a retrain: those of every method, then the default's, then the paper's.

    >>> Settings().changed({"word_share": "0.5"}).word_share
    0.5
    """

    method: str = _setting("cosim", METHODS, "The fast default, or the published system.")
    answers: str = _setting(
        "auto",
        ("auto", "leaves", "any"),
        "Whether an inner category with no documents can be an answer.",
    )
    word_score: str = _setting("cp", ("cp", "mi", "bns"), "How a word is scored for a category.")
    word_share: float = _setting(0.8, (0.01, 1), "The share of the total score that words keep.")
    max_clusters: int = _setting(0, (0, 10**6), "MAXC. With 0, the method chooses.")
    cluster_documents: int = _setting(1000, (1, 10**5), "The size at which merging stops.")
    cluster_words: int = _setting(
        0, (0, 5000), "The most words in an SC matrix. With 0, the method chooses."
    )
    drift: float = _setting(
        0.25, (0, 1000), "The share of changes that starts a full build; 0 for never.", fitted=False
    )

    terms: str = _setting(
        "auto",
        ("auto", "words", "pairs", "pieces"),
        "Words; also pairs; also pieces.",
        method="cosim",
    )
    shortlist: int = _setting(
        20, (2, 100), "The candidates from the words. The vectors add half as many.", method="cosim"
    )
    cost: float = _setting(
        3.0, (0, 100), "The highest C of the cluster weights; 0 leaves them out.", method="cosim"
    )
    encoder: str = _setting(
        "", (), "A sentence encoder's name or folder; empty for none.", method="cosim"
    )
    encoder_pooling: str = _setting(
        "auto",
        ("auto", "mean", "cls", "max", "last"),
        "How the encoder's tokens make one vector. With auto, its files say.",
        method="cosim",
    )
    encoder_prefix: str = _setting(
        "auto",
        (),
        "What the encoder reads, with a space, before each text. With auto, its files say.",
        method="cosim",
    )
    without: str = _setting(
        "",
        (),
        "Signals, features or vectors to leave out, with commas between.",
        method="cosim",
    )

    routing_share: float = _setting(
        1.0, (0.01, 1), "The share of the score in W_C.", method="paper"
    )
    sample_size: int = _setting(
        800, (1, 5000), "The most documents a cluster keeps.", method="paper"
    )
    sampling: str = _setting(
        "random", ("random", "medoids"), "How those are chosen.", method="paper"
    )
    pseudo_norm: float = _setting(0.8, (0.1, 2), "χ-Sim's pseudo-norm.", method="paper")
    pruning: float = _setting(
        0.8, (0, 0.999), "The share of similarities set to 0.", method="paper"
    )
    iterations: int = _setting(4, (0, 10), "Steps of χ-Sim; 0 leaves it out.", method="paper")
    routes: int = _setting(1, (1, 20), "k: the clusters searched.", method="paper", fitted=False)
    neighbours: int = _setting(2, (1, 100), "k′: the voters in each.", method="paper", fitted=False)
    selection: str = _setting("best", ("best", "sequential"), "How W_S is chosen.", method="paper")
    routing: str = _setting(
        "cosine", ("cosine", "chisim"), "The similarity to a cluster.", method="paper"
    )
    levels: int = _setting(2, (2, 5), "The decisions that lead to a category.", method="paper")

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> "Settings":
        """Return the settings that a store remembers, checked as if the user had just given them.

        One that the store lacks is newer than the store, and takes its default. One that this
        class lacks has been removed since, because a store of a later format is never opened.
        """
        known = {setting.name for setting in fields(cls)}
        for name in saved.keys() - known - _SAVED_BY_EVERY_FORMAT_2_STORE:
            _warn_of_removed(name)
        return cls().changed({name: value for name, value in saved.items() if name in known})

    def to_saved(self) -> dict[str, Any]:
        """Return the value of every setting, so that a new default changes no store."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """Return a copy with other values, which may be given as text."""
        return replace(self, **{name: _checked(name, value) for name, value in values.items()})

    @property
    def left_out(self) -> list[str]:
        """The signals, such as "fields", and features, such as "words.siblings", in `without`."""
        return self.without.replace(",", " ").split()

    def leaves_out(self, name: str) -> bool:
        return name in self.left_out

    def gives_same_answers(self, other: "Settings") -> bool:
        """Return whether both settings would give the same answers from the same documents."""
        # `drift` only says when a full build is due.
        return all(
            setting.name == "drift" or self._why_unread(setting)
            for setting in self._differences(other)
        )

    def needs_rebuild(self, earlier: "Settings") -> list[str]:
        """Return the names of the settings that have changed, and that the model depends on."""
        return [
            setting.name
            for setting in self._differences(earlier)
            if setting.metadata["fitted"] and not self._why_unread(setting)
        ]

    def warn_of_unread(self, earlier: "Settings") -> None:
        """Warn of each changed setting that has no effect. It is remembered all the same."""
        for setting in self._differences(earlier):
            is_default = getattr(self, setting.name) == setting.default
            reason = self._why_unread(setting)
            if reason and not is_default:
                log.warning(f"The setting {setting.name} has no effect, because {reason}.")

    def _differences(self, other: "Settings") -> list[Field]:
        return [
            setting
            for setting in fields(self)
            if getattr(self, setting.name) != getattr(other, setting.name)
        ]

    def _why_unread(self, setting: Field) -> str | None:
        """Return why a model with these settings never reads that one, or None if it does."""
        method = setting.metadata["method"]
        if method not in ("", self.method):
            return f"it belongs to the method {method}, and this store's is {self.method}"
        if setting.name.startswith("encoder_") and not self.encoder:
            return "this store has no encoder"
        return None


def read_settings(file: Path | None, assignments: list[str]) -> dict[str, Any]:
    """Return the values in a TOML file, overridden by `name=value` texts. They are not checked."""
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except ValueError as error:
        raise InputError(f"this is not TOML in UTF-8: {error}", str(file)) from None
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise CosimError(f"{assignment!r} is not of the form name=value.")
        values[name.strip().replace("-", "_")] = value.strip()
    return values


def parse_size(size: int | str | None) -> int | None:
    """Return an amount of memory in bytes. A GB is 1000³ bytes, and a GiB is 1024³.

    >>> parse_size("1.5 GB")
    1500000000
    """
    if not isinstance(size, str):
        return size
    match = re.fullmatch(r"([0-9]+\.?[0-9]*) *([MGT])(I?)B?", size.strip().upper())
    if not match:
        raise CosimError(f"{size!r} is not an amount of memory, such as 500MB or 8GB.")
    number, prefix, binary = match.groups()
    base = 1024 if binary else 1000
    power = {"M": 2, "G": 3, "T": 4}[prefix]
    return int(float(number) * base**power)


@cache
def _warn_of_removed(name: str) -> None:
    """Warn that a store has a setting that was removed. The cache makes that once for each name."""
    log.warning(f"The store's setting {name!r} is not one of this cosimdb's, and has no effect.")


def _checked(name: str, value: Any) -> Any:
    """Return a value as its setting's type. Raise if the name or the value is not allowed."""
    settings = {setting.name: setting for setting in fields(Settings)}
    if name not in settings:
        suggestions = get_close_matches(name, settings) or list(settings)
        raise CosimError(f"there is no setting {name!r}. Did you mean: {', '.join(suggestions)}?")
    setting = settings[name]
    allowed = setting.metadata["allowed"]
    if isinstance(setting.default, str):
        return _checked_text(name, value, allowed)
    return _checked_number(name, value, type(setting.default), allowed)


def _checked_text(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if choices and value not in choices:
        raise CosimError(f"{name} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    if not isinstance(value, str):
        raise CosimError(f'{name} cannot be {value!r}. Give a text, or "" for none.')
    return value


def _checked_number(name: str, value: Any, kind: type, limits: tuple[float, float]) -> float:
    lowest, highest = limits
    with suppress(ValueError):
        number = kind(str(value))  # by way of text, so that 2.5 and True are no whole numbers
        if lowest <= number <= highest:
            return number
    wanted = "a whole number" if kind is int else "a number"
    raise CosimError(f"{name} must be {wanted} from {lowest} to {highest}, not {value!r}.")
