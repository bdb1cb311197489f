"""Run a sentence encoder: a text goes in, and a vector comes out."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cosimdb.errors import CosimError, needs_extra
from cosimdb.records import LIBSVM_PREFIX
from cosimdb.signals.encoder.modules import Module, pool
from cosimdb.store.segments import Reader, Writer

log = logging.getLogger("cosimdb")

EXAMPLE_ENCODER = "Xenova/all-MiniLM-L6-v2"
AUTO = "auto"
"""The setting for the pooling or the prefix that follows the model's files."""
MOST_TOKENS = 128
"""The most that are read of a text. More see more of a long one, and take longer."""
MOST_CHARACTERS = 20 * MOST_TOKENS
"""A text is cut to this length first, so that a very long one is not all split into tokens."""
SMALLEST_WIDTH = 8
"""A model that gives fewer numbers is taken for a classifier."""

_LETTERS = re.compile(r"[^\s\d!-@\[-`{-~]+")  # all but spaces, digits and ASCII punctuation
_SURROGATES = re.compile("[\ud800-\udfff]")
_PROBE_TEXT = "a first text"
_SAVED_OPTIONS = (
    "source",
    "pooling",
    "prefix",
    "tokens",
    "width",
    "lower_case",
    "pools_prefix",
    "pooling_origin",
    "pooling_setting",
    "prefix_setting",
)


@dataclass(frozen=True, eq=False)
class Network:
    """A sentence encoder: its tokenizer, its ONNX graph, and the steps that follow those.

    All of it is saved in the store, so no later change to its source can reach it. What its files
    say is kept apart from the settings, which can then change without the source.
    """

    source: str  # the setting that it was fetched for
    graph: np.ndarray  # the bytes of the ONNX file
    tokenizer: np.ndarray  # the bytes of tokenizer.json
    pooling: tuple[str, ...]  # the modes that its files give
    prefix: str  # that its files give
    tokens: int  # the most that it reads
    width: int = 0  # of a vector
    external: Mapping[str, np.ndarray] = field(default_factory=dict)  # files of weights, by name
    modules: tuple[Module, ...] = ()  # the steps after the pooling
    lower_case: bool = False
    pools_prefix: bool = True  # the prefix's tokens count in the pooling
    pooling_origin: str = "store"  # "files", "graph" or "guess"; 0.2 did not record it
    pooling_setting: str = AUTO
    prefix_setting: str = AUTO

    @classmethod
    def load(cls, reader: Reader) -> Self:
        options = dict(reader.value("options"))
        pooling = options.pop("pooling")
        if isinstance(pooling, str):  # 0.2 saved one mode, and took mean_sqrt_len for the mean
            pooling = [pooling.removesuffix("_sqrt_len")]
        external = {
            location: reader.array(f"external.{number}", np.uint8)
            for number, location in enumerate(options.pop("external", []))
        }
        modules = [
            Module.load(reader.part(f"module.{number}"))
            for number in range(options.pop("modules", 0))
        ]
        return cls(
            graph=reader.array("graph", np.uint8),
            tokenizer=reader.array("tokenizer", np.uint8),
            pooling=tuple(pooling),
            external=external,
            modules=tuple(modules),
            **options,
        )

    def save(self, writer: Writer) -> None:
        writer.array("graph", self.graph)
        writer.array("tokenizer", self.tokenizer)
        for number, contents in enumerate(self.external.values()):
            writer.array(f"external.{number}", contents)
        for number, module in enumerate(self.modules):
            module.save(writer.part(f"module.{number}"))
        options = {name: getattr(self, name) for name in _SAVED_OPTIONS}
        parts = {"external": list(self.external), "modules": len(self.modules)}
        writer.value("options", options | parts)

    def configured(self, pooling: str = AUTO, prefix: str = AUTO) -> Self:
        """Return the network under these settings, once a first text has gone through it."""
        network = replace(self, pooling_setting=pooling, prefix_setting=prefix)
        with model_errors(self.source):
            width = network.vector(_PROBE_TEXT).size
            if width < SMALLEST_WIDTH:
                raise ValueError("it gives scores, and no vector")
        return replace(network, width=width)

    @property
    def used_pooling(self) -> tuple[str, ...]:
        """The setting's mode, or else those that the files give."""
        if self.pooling_setting == AUTO:
            return self.pooling
        if self.pooling_setting == "last":
            return ("lasttoken",)
        return (self.pooling_setting,)

    @property
    def used_prefix(self) -> str:
        """The setting's prefix, or else the one that the files give.

        A setting's gets a space after it, which the command line would have dropped.
        """
        if self.prefix_setting == AUTO:
            return self.prefix
        return re.sub(r"(?<=\S)\Z", " ", self.prefix_setting)

    def announce(self) -> None:
        """Log the pooling and the prefix, as a warning if the pooling is a guess."""
        prefix = f"the prefix {self.used_prefix!r}" if self.used_prefix else "no prefix"
        modes = " and ".join(self.used_pooling)
        pooling = "its ONNX file's own" if self.pooling_origin == "graph" else modes
        message = f"The encoder uses {pooling} pooling and {prefix}."
        if self.pooling_origin == "guess" and self.pooling_setting == AUTO:
            log.warning(
                "%s The pooling is a guess, because its files name none. See its model card, "
                "and give the setting encoder_pooling.",
                message,
            )
        else:
            log.info("%s", message)

    def vector(self, text: str) -> np.ndarray:
        """Return a text's vector.

        Texts go through one at a time. A quantised model scales its numbers to the whole batch,
        which would make a vector depend on the texts beside it.
        """
        output = self._run_graph(self.used_prefix + text)
        if output.ndim > 1:
            vector = pool(output, self.used_pooling, self._skipped_tokens)
        elif self.pooling_setting != AUTO:
            raise ValueError("its ONNX file does the pooling, so encoder_pooling must be auto")
        elif self._skipped_tokens:
            raise ValueError("its ONNX file pools the prefix too, and include_prompt forbids that")
        else:
            vector = output
        for module in self.modules:
            vector = module.apply(vector)
        return vector

    def pooled_width(self) -> int:
        """Return the width of the graph's vector if the graph does its own pooling, or else 0."""
        output = self._run_graph(_PROBE_TEXT)
        return output.size if output.ndim == 1 else 0

    def bytes_per_token(self, texts: Iterable[str]) -> float:
        """Return the mean size of a token of the texts' words.

        A language that the model never saw falls into small pieces, or into tokens that stand
        for nothing.
        """
        size = 0
        count = 0
        for text in texts:
            words = " ".join(_LETTERS.findall(normalise_text(text)))
            ids = self._token_ids(words, add_special_tokens=False)
            size += len(self._tokenizer.decode(ids).replace(" ", "").encode())
            count += len(ids)
        return size / max(count, 1)

    def _token_ids(self, text: str, add_special_tokens: bool = True) -> list[int]:
        text = text.lower() if self.lower_case else text
        return self._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids

    def _run_graph(self, text: str) -> np.ndarray:
        """Return a vector for each token, or just one if the graph does its own pooling."""
        ids = np.array([self._token_ids(text)], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        inputs = {port.name: known[port.name] for port in self._session.get_inputs()}
        outputs = [port.name for port in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        (batch,) = self._session.run([wanted], inputs)
        return batch[0]

    @cached_property
    def _skipped_tokens(self) -> int:
        """The tokens at the start that are not pooled: the prefix, without a closing [SEP]."""
        if self.pools_prefix or not self.used_prefix:
            return 0
        ids = self._token_ids(self.used_prefix)
        decode = self._tokenizer.decode  # which drops special tokens unless it is told not to
        ends_in_special = decode(ids[-1:]) != decode(ids[-1:], skip_special_tokens=False)
        return len(ids) - 1 if ends_in_special else len(ids)

    @cached_property
    def _tokenizer(self) -> Any:
        with needs_extra("encoder"):
            import tokenizers

        tokenizer: Any = tokenizers.Tokenizer.from_str(self.tokenizer.tobytes().decode())
        if hasattr(tokenizer, "compile"):  # from tokenizers 1.0
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(self.tokens)
            return tokenizer.compile()
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.tokens)
        return tokenizer

    @cached_property
    def _session(self) -> Any:
        # Only this stops all of onnxruntime's telemetry, and only if it comes before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        with needs_extra("encoder"):
            import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the caller's program imported it first
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the workers run several texts side by side
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        # It would look in the working directory for any weights that it is not given.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        if self.external:
            contents = list(self.external.values())
            options.add_external_initializers_from_files_in_memory(
                list(self.external), contents, list(map(len, contents))
            )
        with model_errors(self.source):
            return onnxruntime.InferenceSession(
                self.graph.tobytes(), options, ["CPUExecutionProvider"]
            )

    def __getstate__(self) -> dict[str, Any]:
        """Return only the fields. A session cannot be pickled, so a Dask worker starts its own."""
        return {member.name: getattr(self, member.name) for member in fields(self)}


@contextmanager
def model_errors(source: str) -> Iterator[None]:
    """Turn whatever goes wrong with a model into an error that names the model and the cause."""
    try:
        yield
    except CosimError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        raise CosimError(
            f"{source} cannot be used as a sentence encoder: {first_line(error)}. Choose one in "
            f"ONNX form, such as {EXAMPLE_ENCODER}, or see what docs/encoder.md asks of a model."
        ) from error


def first_line(error: Exception) -> str:
    """Return an error's first line without its full stop, or its type if it has no message."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


def normalise_text(text: str) -> str:
    """Return the part of a text that the network reads, with single spaces.

    A text that is mostly capitals is put in lower case, since some models cannot read capitals. One
    that is a list of features has nothing to read.

    >>> normalise_text("  HEAD  OF IT "), normalise_text("Head of IT")
    ('head of it', 'Head of IT')
    """
    if text.startswith(LIBSVM_PREFIX):
        return ""
    start = text.lstrip()[:MOST_CHARACTERS]
    words = _SURROGATES.sub(" ", start).split()  # a lone surrogate has no UTF-8 form
    text = " ".join(words)
    is_mostly_capitals = sum(map(str.isupper, text)) > sum(map(str.islower, text))
    return text.lower() if is_mostly_capitals else text
