"""Build a `Network` from an encoder's files, in the layout of sentence-transformers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import orjson

from cosimdb.errors import needs_extra
from cosimdb.signals.encoder.graphs import read_graph
from cosimdb.signals.encoder.modules import ACTIVATIONS, Module
from cosimdb.signals.encoder.network import MOST_TOKENS, Network, model_errors
from cosimdb.signals.encoder.sources import (
    TOKENIZER,
    EarlierDownload,
    Files,
    join_inside,
    open_source,
)

GRAPHS = [
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
]
"""By preference. A quantised model is twice as fast, and a quarter of the size."""
MODULES = "modules.json"
POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
"""The older way to name the modes, in the order in which their vectors are joined."""


class ModuleEntry(NamedTuple):
    """An entry of modules.json."""

    kind: str
    folder: str
    config: dict[str, Any]


def fetch(source: str) -> Network:
    """Return the network that a folder or a name on the hub gives. It is yet to be `configured`."""
    files = open_source(source)
    with model_errors(source):
        # The optional files are read before the graph. So an earlier download that has the graph
        # has them too. Every later file is required, so a gap there is noticed.
        entries = _list_modules(files)
        general = _read_json(files, "config_sentence_transformers.json")
        transformer_file = join_inside(entries[0].folder, "sentence_bert_config.json")
        transformer = _read_json(files, transformer_file)
        tokenizer = _read_json(files, "tokenizer_config.json")
        limit = transformer.get("max_seq_length") or tokenizer.get("model_max_length")
        pooling = next((entry.config for entry in entries if entry.kind == "Pooling"), {})

        tokenizer_bytes = np.fromfile(files.get(TOKENIZER), np.uint8)
        # If there is no graph, the error names the usual one.
        graph_file = next(filter(files.has, GRAPHS), "onnx/model.onnx")
        graph, external = read_graph(files, graph_file)
        network = Network(
            source,
            graph,
            tokenizer_bytes,
            pooling=_pooling_modes(pooling),
            prefix=_prefix(general),
            tokens=int(min(limit or MOST_TOKENS, MOST_TOKENS)),
            external=external,
            lower_case=bool(transformer.get("do_lower_case")),
            pools_prefix=pooling.get("include_prompt", True),
        )

        pooled_width = network.pooled_width()
        if pooled_width:
            origin = "graph"
            modules = []
            _check_graph_has_dense(entries, pooled_width)
        else:
            origin = "files" if pooling else "guess"
            modules = _read_modules(files, entries)
        if width := general.get("truncate_dim"):
            modules.append(Module("Truncate", width))
        return replace(network, pooling_origin=origin, modules=tuple(modules))


def _read_json(files: Files, name: str, required: bool = False) -> Any:
    """Return a file's contents. A missing one counts as empty, unless it is required."""
    if not required and not files.has(name):
        return {}
    try:
        return orjson.loads(files.get(name).read_bytes())
    except orjson.JSONDecodeError:
        raise ValueError(f"its {name} is not JSON") from None


def _list_modules(files: Files) -> list[ModuleEntry]:
    """Return the entries of modules.json, or without that file a Transformer and a Pooling."""
    pooling = "1_Pooling/config.json"
    # On the hub the two go together, so a download that has only the pooling is incomplete.
    expected = isinstance(files, EarlierDownload) and files.has(pooling)
    entries = []
    for entry in _read_json(files, MODULES, required=expected):
        kind = entry["type"]
        if kind.startswith("sentence_transformers."):
            kind = kind.rpartition(".")[2]
        config = _read_json(files, join_inside(entry["path"], "config.json"))
        entries.append(ModuleEntry(kind, entry["path"], config))
    return entries or [
        ModuleEntry("Transformer", "", {}),
        ModuleEntry("Pooling", "1_Pooling", _read_json(files, pooling)),
    ]


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    """Return the modes that a Pooling module names or flags, or else the mean."""
    named = config.get("pooling_mode")
    if named:
        return (named,) if isinstance(named, str) else tuple(named)
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    known = [mode for flag, mode in POOLING_FLAGS.items() if flag in flags]
    # An unknown flag is refused only when it is used, since a setting may overrule it.
    unknown = [flag for flag in flags if flag not in POOLING_FLAGS]
    return tuple(known + unknown) or ("mean",)


def _prefix(config: dict[str, Any]) -> str:
    """Return the prompt for classification, or else the default one, or else that for queries.

    Texts are compared with others of their kind here, for which models want the query's prompt.
    """
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    default_name = config.get("default_prompt_name") or ""
    for name in ("classification", default_name.lower(), "query"):
        if prompts.get(name):
            return prompts[name]
    return ""


def _check_graph_has_dense(entries: list[ModuleEntry], pooled_width: int) -> None:
    """Refuse a graph that pools, if its width shows that it stops short of a Dense module."""
    configs = [entry.config for entry in entries if entry.kind == "Dense"]
    if configs and configs[-1].get("out_features", pooled_width) != pooled_width:
        raise ValueError(f"its ONNX file pools, but lacks the Dense module that {MODULES} lists")


def _read_modules(files: Files, entries: list[ModuleEntry]) -> list[Module]:
    """Return the modules that follow the pooling, and refuse any that cannot be followed."""
    modules = []
    for position, entry in enumerate(entries):
        if (position, entry.kind) in ((0, "Transformer"), (1, "Pooling")):
            continue
        ports = {entry.config.get("module_input_name"), entry.config.get("module_output_name")}
        is_on_text_vector = position > 1 and ports <= {None, "sentence_embedding"}
        if not is_on_text_vector or entry.kind not in ("Dense", "Normalize", "Dropout"):
            raise ValueError(
                f"its {MODULES} lists the module {entry.kind}, and cosimdb follows only a "
                "Transformer, a Pooling, and then Dense, Normalize or Dropout on the text's vector"
            )
        if entry.kind == "Dense":
            modules.append(_read_dense(files, entry))
        elif entry.kind == "Normalize":
            modules.append(Module("Normalize"))
    return modules


def _read_dense(files: Files, entry: ModuleEntry) -> Module:
    """Return a Dense module with its weights. Raise ValueError for a kind that cannot be run."""
    with needs_extra("encoder"):
        from safetensors.numpy import load_file

    config = _read_json(files, join_inside(entry.folder, "config.json"), required=True)
    function = config.get("activation_function", "torch.nn.Tanh")
    activation = function.rpartition(".")[2]
    if not function.startswith("torch.") or activation not in ACTIVATIONS:
        raise ValueError(
            f"its Dense module's activation, {function}, is not one of {', '.join(ACTIVATIONS)}"
        )
    if config.get("use_residual"):
        raise ValueError("its Dense module has a residual connection")
    tensors = load_file(files.get(join_inside(entry.folder, "model.safetensors")))
    weight = tensors["linear.weight"].astype(np.float32)
    bias = tensors.get("linear.bias", np.zeros(len(weight))).astype(np.float32)
    return Module("Dense", activation=activation, weight=weight, bias=bias)
