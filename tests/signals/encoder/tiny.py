"""A made-up, cased encoder that looks each word up in a table, so that its vectors are known."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

from tests.shop import row

SPECIAL = ["[UNK]", "[CLS]", "[SEP]"]
WORDS = [*SPECIAL, "query", ":", "red", "green", "apple", "pear", "plum", "boat", "ship", "raft"]
WIDTH = 128
TABLE = np.sin(np.arange(len(WORDS) * WIDTH) ** 2.0).reshape(-1, WIDTH).astype(np.float32)
GOODS = {"Fruit": ["apple", "pear", "plum"], "Boats": ["boat", "ship", "raft"]}


def documents():
    return [
        row(f"{colour} {good}", f"{colour} {good}", category)
        for category, goods in GOODS.items()
        for good in goods
        for colour in ("red", "green")
    ]


def token_vectors(words):
    return TABLE[[WORDS.index(word) for word in words.split()]]


def write(folder, external=False, pools=False):
    """Write the graph and the tokenizer. The graph has a constant and a shape besides the table."""
    one = numpy_helper.from_array(np.ones(WIDTH, np.float32), "one")
    nodes = [
        helper.make_node("Constant", [], ["one"], value=one),
        helper.make_node("Gather", ["table", "input_ids"], ["rows"]),
        helper.make_node("Mul", ["rows", "one"], ["same"]),
        helper.make_node("Reshape", ["same", "shape"], ["tokens"]),
        helper.make_node("ReduceMax", ["tokens"], ["sentence_embedding"], axes=[1], keepdims=0),
    ]
    outputs = ["tokens", "sentence_embedding"] if pools else ["tokens"]
    graph = helper.make_graph(
        nodes if pools else nodes[:-1],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "length"])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [
            numpy_helper.from_array(np.array([1, -1, WIDTH], np.int64), "shape"),
            numpy_helper.from_array(TABLE, "table"),
        ],
    )
    (folder / "onnx").mkdir(parents=True)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)]),
        folder / "onnx/model.onnx",
        save_as_external_data=external,
        location="model.onnx_data",
        size_threshold=0,
        convert_attribute=True,
    )
    write_json(folder / "tokenizer.json", _tokenizer())
    return folder


def write_json(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content))


def write_modules(folder, *kinds):
    """List a Transformer, a Pooling by the mean, and then these modules."""
    entries = [
        {
            "path": f"{number}_{kind}" if number else "",
            "type": f"sentence_transformers.models.{kind}",
        }
        for number, kind in enumerate(["Transformer", "Pooling", *kinds])
    ]
    write_json(folder / "modules.json", entries)
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": "mean"})


def write_dense(folder, inputs, outputs, **config):
    """Write a Dense module, and return its weight and bias."""
    draw = np.random.default_rng(inputs)
    weight = draw.normal(0, 0.1, (outputs, inputs)).astype(np.float32)
    tensors = {"linear.weight": weight}
    if config.get("bias", True):
        tensors["linear.bias"] = draw.normal(0, 0.1, outputs).astype(np.float32)
    write_json(folder / "config.json", {"in_features": inputs, "out_features": outputs, **config})
    save_file(tensors, folder / "model.safetensors")
    return weight, tensors.get("linear.bias", 0)


def _tokenizer():
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": number, "content": word, "special": True, **flags}
            for number, word in enumerate(SPECIAL)
        ],
        "truncation": None,
        "padding": {
            "strategy": {"Fixed": 16},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[UNK]",
        },
        "normalizer": None,
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate(WORDS)},
        },
    }
