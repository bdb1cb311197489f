"""Read an ONNX file together with its external data, the weights that it keeps in other files."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from cosimdb.errors import needs_extra
from cosimdb.signals.encoder.sources import Files, join_inside

LARGEST_INLINE = 1024
"""A tensor of up to so many numbers is moved into the graph."""


def read_graph(files: Files, name: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the bytes of a graph, and those of the files that it still refers to, by location.

    onnxruntime takes only the main graph's initializers from files in memory, and reads small
    ones such as shapes before it looks there. So every other tensor is moved into the graph.
    """
    with needs_extra("encoder"):
        import onnx

    graph = np.fromfile(files.get(name), np.uint8)
    model = onnx.load_model_from_string(graph.tobytes())
    tensors = [
        tensor
        for tensor in _descendants(model, onnx.TensorProto)
        if onnx.external_data_helper.uses_external_data(tensor)
    ]
    if not tensors:
        return graph, {}

    initializers = {tensor.name: tensor for tensor in model.graph.initializer}
    contents: dict[str, np.ndarray] = {}
    external: dict[str, np.ndarray] = {}
    for tensor in tensors:
        reference = {entry.key: entry.value for entry in tensor.external_data}
        location = reference["location"]
        if location not in contents:
            contents[location] = _read_weights(files, name, location)
        start = int(reference.get("offset", 0))
        stop = start + int(reference.get("length", len(contents[location]) - start))
        if not 0 <= start <= stop <= len(contents[location]):
            raise ValueError(f"its file of weights, {location}, is cut short")
        is_large = np.prod(tensor.dims) > LARGEST_INLINE
        if is_large and initializers.get(tensor.name) == tensor:
            external[location] = contents[location]
        else:
            tensor.raw_data = contents[location][start:stop].tobytes()
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    return np.frombuffer(model.SerializeToString(), np.uint8), external


def _read_weights(files: Files, graph: str, location: str) -> np.ndarray:
    """Return the bytes of a file of weights, whose location starts from the graph's folder."""
    name = join_inside(str(PurePosixPath(graph).parent), location)
    files.check_link(name, graph)
    return np.fromfile(files.get(name), np.uint8)


def _descendants(message: Any, kind: type) -> Iterator[Any]:
    """Yield the protobuf messages of a kind that lie within another, at any depth."""
    if isinstance(message, kind):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            is_repeated = not hasattr(value, "ListFields")
            children = value if is_repeated else [value]
            for child in children:
                yield from _descendants(child, kind)
