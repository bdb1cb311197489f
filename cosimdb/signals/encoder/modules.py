"""From the tokens' vectors to the text's, as the modules of sentence-transformers compute it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cosimdb.store.segments import Reader, Writer

POOLINGS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cls": lambda tokens, positions: tokens[0],
    "max": lambda tokens, positions: tokens.max(axis=0),
    "mean": lambda tokens, positions: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens, positions: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens, positions: np.average(tokens, axis=0, weights=positions),
    "lasttoken": lambda tokens, positions: tokens[-1],
}
"""Each mode is a function of the tokens' vectors, and of their positions in the text from 1."""
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity": lambda vector: vector,
    "Tanh": np.tanh,
    "ReLU": lambda vector: np.maximum(vector, 0),
}


def pool(tokens: np.ndarray, modes: Sequence[str], skipped: int) -> np.ndarray:
    """Return each mode's vector, end to end, from all but the first `skipped` tokens."""
    for mode in modes:
        if mode not in POOLINGS:
            raise ValueError(f"its pooling, {mode}, is not one of {', '.join(POOLINGS)}")
    if len(tokens) <= skipped:
        return np.zeros(len(modes) * tokens.shape[1], np.float32)
    positions = np.arange(skipped + 1, len(tokens) + 1, dtype=np.float32)
    return np.concatenate([POOLINGS[mode](tokens[skipped:], positions) for mode in modes])


@dataclass(frozen=True, eq=False)
class Module:
    """A step after the pooling."""

    kind: str  # Dense, Normalize or Truncate
    width: int = 0  # what Truncate keeps
    activation: str = "Identity"  # this and the arrays are those of Dense
    weight: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    bias: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def load(cls, reader: Reader) -> Self:
        weight = reader.array("weight", np.float32)
        bias = reader.array("bias", np.float32)
        return cls(weight=weight, bias=bias, **reader.value("options"))

    def save(self, writer: Writer) -> None:
        writer.array("weight", self.weight)
        writer.array("bias", self.bias)
        options = {"kind": self.kind, "width": self.width, "activation": self.activation}
        writer.value("options", options)

    def apply(self, vector: np.ndarray) -> np.ndarray:
        """Return the vector after this step."""
        if self.kind == "Truncate":
            return vector[: self.width]
        if self.kind == "Normalize":
            return vector / max(float(np.linalg.norm(vector)), 1e-12)
        if self.weight.shape[1] != len(vector):
            raise ValueError(
                f"its Dense module takes {self.weight.shape[1]} numbers, and is given {len(vector)}"
            )
        # Unlike BLAS, einsum adds in the same order whatever the number of threads.
        return ACTIVATIONS[self.activation](np.einsum("ij,j", self.weight, vector) + self.bias)
