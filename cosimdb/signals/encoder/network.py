"""Run a sentence encoder: a text goes in, and a vector comes out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from cosimdb.errors import needs_extra
from cosimdb.records import FEATURES
from cosimdb.store.segments import Reader, Writer

MOST_TOKENS = 128
MOST_CHARACTERS = 20 * MOST_TOKENS
POOLINGS = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1],
}
_LETTERS = re.compile(r"[^\s\d!-@\[-`{-~]+")
_SURROGATES = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Network:
    """The whole model is saved in the store, so no later change to its source can reach it."""

    source: str  # the setting that it was fetched for
    graph: np.ndarray  # the bytes of the ONNX file
    tokenizer: np.ndarray  # the bytes of tokenizer.json
    pooling: str
    prefix: str
    tokens: int  # the most that it reads
    width: int = 0  # of a vector

    @classmethod
    def load(cls, reader: Reader) -> Self:
        graph, tokenizer = reader.array("graph", np.uint8), reader.array("tokenizer", np.uint8)
        return cls(graph=graph, tokenizer=tokenizer, **reader.value("options"))

    def save(self, writer: Writer) -> None:
        writer.array("graph", self.graph)
        writer.array("tokenizer", self.tokenizer)
        names = "source", "pooling", "prefix", "tokens", "width"
        writer.value("options", {name: getattr(self, name) for name in names})

    def vector(self, text: str) -> np.ndarray:
        """Texts go through one at a time. A quantised model scales its numbers to the whole batch,
        which would make a vector depend on the texts beside it."""
        tokenizer, session, inputs, output = self._runtime
        encoding = tokenizer.encode(self.prefix + text)
        ids = np.array([encoding.ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        (found,) = session.run([output], {name: known[name] for name in inputs})[0]
        return found if found.ndim == 1 else POOLINGS[self.pooling](found)

    def bytes_per_token(self, texts: Iterable[str]) -> float:
        """Over the texts' words. A language that the model never saw falls into small pieces, or
        into tokens that stand for nothing."""
        tokenizer, size, count = self._runtime[0], 0, 0
        for text in texts:
            words = " ".join(_LETTERS.findall(prepared(text)))
            ids = tokenizer.encode(words, add_special_tokens=False).ids
            size += len(tokenizer.decode(ids).replace(" ", "").encode())
            count += len(ids)
        return size / max(count, 1)

    @cached_property
    def _runtime(self) -> tuple[Any, Any, list[str], str]:
        with needs_extra("encoder"):
            import onnxruntime
            import tokenizers

        tokenizer = tokenizers.Tokenizer.from_str(self.tokenizer.tobytes().decode())
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(self.tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the workers run several texts side by side
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        onnxruntime.disable_telemetry_events()
        session = onnxruntime.InferenceSession(
            self.graph.tobytes(), options, ["CPUExecutionProvider"]
        )
        inputs, outputs = (
            [it.name for it in its] for its in (session.get_inputs(), session.get_outputs())
        )
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        return tokenizer.compile(), session, inputs, output

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot travel to a Dask worker, which starts one of its own."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def prepared(text: str) -> str:
    """The part of a text that is read. A model that heeds case cannot read capitals.

    >>> prepared("  HEAD  OF IT "), prepared("Head of IT")
    ('head of it', 'Head of IT')
    """
    if text.startswith(FEATURES):
        return ""
    text = " ".join(_SURROGATES.sub(" ", text.lstrip()[:MOST_CHARACTERS]).split())
    return text.lower() if sum(map(str.isupper, text)) > sum(map(str.islower, text)) else text
