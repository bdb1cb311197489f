"""Make a network of an encoder's files, following those that sentence-transformers writes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import orjson

from cosimdb.errors import needs_extra
from cosimdb.signals.encoder.graphs import read_graph
from cosimdb.signals.encoder.modules import ACTIVATIONS, Module
from cosimdb.signals.encoder.network import MOST_TOKENS, Network, refusing
from cosimdb.signals.encoder.sources import TOKENIZER, EarlierDownload, Files, inside, open_source

GRAPHS = [
    f"{folder}model{kind}.onnx"
    for kind in ("_quantized", "_quint8_avx2", "")
    for folder in ("onnx/", "")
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


class Listed(NamedTuple):
    """An entry of modules.json."""

    kind: str
    folder: str
    config: dict[str, Any]


def fetch(source: str) -> Network:
    """Return the network that a folder or a name on the hub gives. It is yet to be `configured`."""
    files = open_source(source)
    with refusing(source):
        # The optional files come before the graph. So an earlier download that has the graph has
        # them too, and what it lacks after that is missed.
        listed = _list_modules(files)
        general = _read_json(files, "config_sentence_transformers.json")
        transformer = _read_json(files, inside(listed[0].folder, "sentence_bert_config.json"))
        tokenizer = _read_json(files, "tokenizer_config.json")
        limit = transformer.get("max_seq_length") or tokenizer.get("model_max_length")
        pooling = next((entry.config for entry in listed if entry.kind == "Pooling"), {})

        tokenizer_bytes = np.fromfile(files.get(TOKENIZER), np.uint8)
        graph, external = read_graph(files, next(filter(files.has, GRAPHS), "onnx/model.onnx"))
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
        modules = []
        if pooled_width := network.pooled_width():
            origin = "graph"
            _check_graph_has_dense(listed, pooled_width)
        else:
            origin = "files" if pooling else "guess"
            modules = _read_modules(files, listed)
        if width := general.get("truncate_dim"):
            modules.append(Module("Truncate", width))
        return replace(network, pooling_origin=origin, modules=tuple(modules))


def _read_json(files: Files, name: str, required: bool = False) -> Any:
    if not required and not files.has(name):
        return {}
    try:
        return orjson.loads(files.get(name).read_bytes())
    except orjson.JSONDecodeError:
        raise ValueError(f"its {name} is not JSON") from None


def _list_modules(files: Files) -> list[Listed]:
    """Return the entries of modules.json, or without that file a Transformer and a Pooling."""
    pooling = "1_Pooling/config.json"
    # On the hub the two go together, so a download that has only the pooling is incomplete.
    expected = isinstance(files, EarlierDownload) and files.has(pooling)
    listed = []
    for entry in _read_json(files, MODULES, required=expected):
        kind = entry["type"]
        if kind.startswith("sentence_transformers."):
            kind = kind.rpartition(".")[2]
        config = _read_json(files, inside(entry["path"], "config.json"))
        listed.append(Listed(kind, entry["path"], config))
    return listed or [
        Listed("Transformer", "", {}),
        Listed("Pooling", "1_Pooling", _read_json(files, pooling)),
    ]


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    flagged = [mode for flag, mode in POOLING_FLAGS.items() if flag in flags]
    unknown = [flag for flag in flags if flag not in POOLING_FLAGS]
    modes = config.get("pooling_mode") or flagged + unknown or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def _prefix(config: dict[str, Any]) -> str:
    """Texts are compared with their like here, for which such models want the query's prefix."""
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    names = "classification", (config.get("default_prompt_name") or "").lower(), "query"
    return next(filter(None, map(prompts.get, names)), "")


def _check_graph_has_dense(listed: list[Listed], pooled_width: int) -> None:
    """Refuse a graph that pools, if its width shows that it stops short of a Dense module."""
    configs = [entry.config for entry in listed if entry.kind == "Dense"]
    if configs and configs[-1].get("out_features", pooled_width) != pooled_width:
        raise ValueError(f"its ONNX file pools, but lacks the Dense module that {MODULES} lists")


def _read_modules(files: Files, listed: list[Listed]) -> list[Module]:
    """Return the modules that follow the pooling, and refuse any that cannot be followed."""
    modules = []
    for position, entry in enumerate(listed):
        if (position, entry.kind) in ((0, "Transformer"), (1, "Pooling")):
            continue
        ends = {entry.config.get(key) for key in ("module_input_name", "module_output_name")}
        after_pooling = position > 1 and ends <= {None, "sentence_embedding"}
        if not after_pooling or entry.kind not in ("Dense", "Normalize", "Dropout"):
            raise ValueError(
                f"its {MODULES} lists the module {entry.kind}, and cosimdb follows only a "
                "Transformer, a Pooling, and then Dense, Normalize or Dropout on the text's vector"
            )
        if entry.kind == "Dense":
            modules.append(_read_dense(files, entry))
        elif entry.kind == "Normalize":
            modules.append(Module("Normalize"))
    return modules


def _read_dense(files: Files, entry: Listed) -> Module:
    with needs_extra("encoder"):
        from safetensors.numpy import load_file

    config = _read_json(files, inside(entry.folder, "config.json"), required=True)
    function = config.get("activation_function", "torch.nn.Tanh")
    activation = function.rpartition(".")[2]
    if not function.startswith("torch.") or activation not in ACTIVATIONS:
        raise ValueError(
            f"its Dense module's activation, {function}, is not one of {', '.join(ACTIVATIONS)}"
        )
    if config.get("use_residual"):
        raise ValueError("its Dense module has a residual connection")
    tensors = load_file(files.get(inside(entry.folder, "model.safetensors")))
    weight = tensors["linear.weight"].astype(np.float32)
    bias = tensors.get("linear.bias", np.zeros(len(weight))).astype(np.float32)
    return Module("Dense", activation=activation, weight=weight, bias=bias)
