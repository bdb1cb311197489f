import os
import subprocess
import sys
from importlib.util import find_spec

from tools.corpora import Example
from tools.encoder_gain import first_of_each


def test_few_labels_are_drawn_evenly_and_repeatably():
    examples = [Example(str(n), "text", ["rare" if n == 7 else "common"]) for n in range(20)]
    drawn = first_of_each(examples, 3)
    assert sorted(it.labels[0] for it in drawn) == ["common"] * 3 + ["rare"]
    assert drawn == first_of_each(examples, 3)
    assert first_of_each(examples, 0) == []


def test_the_export_switches_telemetry_off_before_any_import(tmp_path):
    for package in ("torch", "onnxruntime"):
        (tmp_path / f"{package}.py").write_text(
            "import os\nprint(os.environ['ORT_DISABLE_TELEMETRY'])\nraise SystemExit"
        )
    said = subprocess.check_output(
        [sys.executable, find_spec("tools.encoder_export").origin],
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "0", "PYTHONPATH": str(tmp_path)},
    )
    assert said.strip() == b"1"
