"""Find an encoder's files in a folder or on the Hugging Face hub, and read what they say of it."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from cosimdb.errors import CosimError, needs_extra
from cosimdb.signals.encoder.network import MOST_TOKENS, POOLINGS, Network

log = logging.getLogger("cosimdb")
GRAPHS = [
    f"{folder}model{kind}.onnx"
    for kind in ("_quantized", "_quint8_avx2", "")
    for folder in ("onnx/", "")
]
"""By preference. A quantised model is twice as fast, and a quarter of the size."""
DESCRIPTIONS = [
    TOKENIZER := "tokenizer.json",
    POOLING := "1_Pooling/config.json",
    PROMPTS := "config_sentence_transformers.json",
    LENGTH := "sentence_bert_config.json",
]
EXAMPLE = "Xenova/all-MiniLM-L6-v2"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?", re.ASCII)


def fetch(source: str) -> Network:
    folder = _folder(source)
    graph = next((folder / name for name in GRAPHS if (folder / name).is_file()), None)
    if not graph or not (folder / TOKENIZER).is_file():
        raise CosimError(
            f"the encoder {source} has no {TOKENIZER if graph else 'onnx/model.onnx'}. "
            f"Choose one in ONNX form, such as {EXAMPLE}, or export it as docs/encoder.md shows."
        )
    try:
        network = Network(
            source,
            np.fromfile(graph, np.uint8),
            np.fromfile(folder / TOKENIZER, np.uint8),
            _pooling(_json(folder / POOLING)),
            _prefix(_json(folder / PROMPTS)),
            min(_json(folder / LENGTH).get("max_seq_length") or 512, MOST_TOKENS),
        )
        if (width := network.vector("a first text").size) < 8:
            raise ValueError("it gives scores, and no vector")
    except CosimError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        raise CosimError(
            f"{source} cannot be used as a sentence encoder: {_cause(error)}. It must be one "
            f"whole ONNX file with its tokenizer, as {EXAMPLE} is."
        ) from error
    return replace(network, width=width)


def _folder(source: str) -> Path:
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    if not (named := _HUB_NAME.fullmatch(source)):
        raise CosimError(
            f"the encoder {source!r} is neither a folder nor a name on the Hugging Face hub, "
            f"such as {EXAMPLE}. For no encoder, give --set encoder= with nothing after it."
        )
    return download(*named.groups())


def download(model: str, revision: str | None) -> Path:
    """Only the files that are needed. Without a connection, an earlier download serves."""
    with needs_extra("encoder"):
        import huggingface_hub as hub

    snapshot = partial(hub.snapshot_download, model, revision=revision)
    try:
        files = {it.rfilename for it in hub.model_info(model, revision=revision).siblings or ()}
        wanted = [*[name for name in GRAPHS if name in files][:1], *DESCRIPTIONS]
        log.info("Fetching the encoder %s.", model)
        return Path(snapshot(allow_patterns=wanted))
    except Exception as error:  # nor have those of the hub and its HTTP client
        with suppress(OSError, ValueError):
            return Path(snapshot(allow_patterns=DESCRIPTIONS, local_files_only=True))
        raise CosimError(
            f"there is no folder {model}, and the Hugging Face hub did not give a model of that "
            f"name: {_cause(error)}. Check the name and the connection, or give a folder."
        ) from error


def _json(file: Path) -> Any:
    return orjson.loads(file.read_bytes()) if file.exists() else {}


def _pooling(config: dict[str, Any]) -> str:
    """How the tokens' vectors become one, as sentence-transformers writes it down."""
    flags = (key for key, on in config.items() if key.startswith("pooling_mode_") and on)
    modes = (re.sub("^pooling_mode_|_tokens?$", "", flag) for flag in flags)
    mode = config.get("pooling_mode") or next(modes, "mean")
    if mode not in POOLINGS:
        raise ValueError(f"its pooling, {mode}, is not one of {', '.join(POOLINGS)}")
    return mode


def _prefix(config: dict[str, Any]) -> str:
    """Texts are compared with their like here, for which such models want the query's prefix."""
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    names = "classification", (config.get("default_prompt_name") or "").lower(), "query"
    return next(filter(None, map(prompts.get, names)), "")


def _cause(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
