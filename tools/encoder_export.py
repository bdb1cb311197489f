"""Convert a sentence encoder to ONNX: python -m tools.encoder_export NAME FOLDER

It needs torch, transformers, onnx and onnxruntime, and does not need cosimdb.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

# This must come before anything that imports onnxruntime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import torch
from huggingface_hub import snapshot_download
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel


class TokenVectors(torch.nn.Module):
    """The model's vector for each token. cosimdb gives one text at a time, so none is padding."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids).last_hidden_state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="on the Hugging Face hub")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    wanted = ["*.json", "*_Dense/model.safetensors"]
    snapshot_download(options.name, allow_patterns=wanted, local_dir=options.folder)
    with TemporaryDirectory() as scratch:
        graph = Path(scratch, "model.onnx")
        example_ids = torch.tensor([[0, 5, 6, 7, 2]])
        torch.onnx.export(
            TokenVectors(options.name).eval(),
            (example_ids,),
            graph,
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {0: "texts", 1: "tokens"}},
            dynamo=False,
            opset_version=17,
        )
        # With the full range, sums overflow on processors that lack VNNI.
        target = options.folder / "model_quantized.onnx"
        quantize_dynamic(graph, target, per_channel=True, reduce_range=True)


if __name__ == "__main__":
    main()
