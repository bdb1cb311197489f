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
from cosimdb.records import FEATURES
from cosimdb.signals.encoder.modules import Module, pool
from cosimdb.store.segments import Reader, Writer

log = logging.getLogger("cosimdb")
EXAMPLE = "Xenova/all-MiniLM-L6-v2"
AUTO = "auto"
MOST_TOKENS = 128
MOST_CHARACTERS = 20 * MOST_TOKENS
_LETTERS = re.compile(r"[^\s\d!-@\[-`{-~]+")
_SURROGATES = re.compile("[\ud800-\udfff]")
_PROBE = "a first text"
_OPTIONS = (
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
    """The whole model is saved in the store, so no later change to its source can reach it.

    What its files say is kept apart from the settings, which can then change without the source.
    """

    source: str  # the setting that it was fetched for
    graph: np.ndarray  # the bytes of the ONNX file
    tokenizer: np.ndarray  # the bytes of tokenizer.json
    pooling: tuple[str, ...]  # the modes that its files give
    prefix: str  # that its files give
    tokens: int  # the most that it reads
    width: int = 0  # of a vector
    external: Mapping[str, np.ndarray] = field(default_factory=dict)  # files of weights
    modules: tuple[Module, ...] = ()
    lower_case: bool = False
    pools_prefix: bool = True
    pooling_origin: str = "store"  # or "files", "graph" or "guess", where that was recorded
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
        options = {name: getattr(self, name) for name in _OPTIONS}
        parts = {"external": list(self.external), "modules": len(self.modules)}
        writer.value("options", options | parts)

    def configured(self, pooling: str = AUTO, prefix: str = AUTO) -> Self:
        """Return the network under these settings, once a first text has gone through it."""
        network = replace(self, pooling_setting=pooling, prefix_setting=prefix)
        with refusing(self.source):
            width = network.vector(_PROBE).size
            if width < 8:
                raise ValueError("it gives scores, and no vector")
        return replace(network, width=width)

    @property
    def used_pooling(self) -> tuple[str, ...]:
        if self.pooling_setting == AUTO:
            return self.pooling
        return ("lasttoken" if self.pooling_setting == "last" else self.pooling_setting,)

    @property
    def used_prefix(self) -> str:
        """A setting's prefix gets a space after it, which the command line would have dropped."""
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
        found = self._run_graph(self.used_prefix + text)
        if found.ndim > 1:
            found = pool(found, self.used_pooling, self._skipped_tokens)
        elif self.pooling_setting != AUTO:
            raise ValueError("its ONNX file does the pooling, so encoder_pooling must be auto")
        elif self._skipped_tokens:
            raise ValueError("its ONNX file pools the prefix too, and include_prompt forbids that")
        for module in self.modules:
            found = module.apply(found)
        return found

    def pooled_width(self) -> int:
        """Return the width of the graph's vector if the graph does its own pooling, or else 0."""
        found = self._run_graph(_PROBE)
        return found.size if found.ndim == 1 else 0

    def bytes_per_token(self, texts: Iterable[str]) -> float:
        """Return the mean size of a token of the texts' words.

        A language that the model never saw falls into small pieces, or into tokens that stand
        for nothing.
        """
        size = 0
        count = 0
        for text in texts:
            words = " ".join(_LETTERS.findall(prepared(text)))
            ids = self._token_ids(words, add_special_tokens=False)
            size += len(self._tokenizer.decode(ids).replace(" ", "").encode())
            count += len(ids)
        return size / max(count, 1)

    def _token_ids(self, text: str, add_special_tokens: bool = True) -> list[int]:
        text = text.lower() if self.lower_case else text
        return self._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids

    def _run_graph(self, text: str) -> np.ndarray:
        ids = np.array([self._token_ids(text)], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        inputs = {port.name: known[port.name] for port in self._session.get_inputs()}
        outputs = [port.name for port in self._session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        return self._session.run([output], inputs)[0][0]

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
        with refusing(self.source):
            return onnxruntime.InferenceSession(
                self.graph.tobytes(), options, ["CPUExecutionProvider"]
            )

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot travel to a Dask worker, which starts one of its own."""
        return {member.name: getattr(self, member.name) for member in fields(self)}


@contextmanager
def refusing(source: str) -> Iterator[None]:
    """Turn whatever goes wrong with a model into an error that names the model and the cause."""
    try:
        yield
    except CosimError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        raise CosimError(
            f"{source} cannot be used as a sentence encoder: {first_line(error)}. Choose one in "
            f"ONNX form, such as {EXAMPLE}, or see what docs/encoder.md asks of a model."
        ) from error


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def prepared(text: str) -> str:
    """The part of a text that is read. A model that heeds case cannot read capitals.

    >>> prepared("  HEAD  OF IT "), prepared("Head of IT")
    ('head of it', 'Head of IT')
    """
    if text.startswith(FEATURES):
        return ""
    text = " ".join(_SURROGATES.sub(" ", text.lstrip()[:MOST_CHARACTERS]).split())
    return text.lower() if sum(map(str.isupper, text)) > sum(map(str.islower, text)) else text
