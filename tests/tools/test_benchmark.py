import gzip
import json
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from tools.benchmark import results, systems
from tools.benchmark.__main__ import main
from tools.benchmark.process import DidNotFinish, Usage, run
from tools.benchmark.quality import judge
from tools.corpora import Corpus
from tools.generate import generate
from tools.peers.job import Job
from tools.peers.terms import Terms, choose_terms, spaced_words
from tools.peers.tuning import climb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")


def result(system, figure=1.0, corpus="shop"):
    return {"corpus": corpus, "system": system} | {c.key: figure for c in results.COLUMNS}


def run_here(job, python, flag, module, *arguments):
    """In place of `run`, because three imports of scikit-learn would make the test slow."""
    with patch.object(sys, "argv", [module, *map(str, arguments)]):
        runpy.run_module(module, run_name="__main__")
    return Usage(seconds=1.0, peak_mb=1.0)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_a_peer_goes_from_raw_files_to_a_row(tmp_path, monkeypatch, capsys):
    # The flat SVM needs nothing that the project's own environment lacks.
    monkeypatch.setattr(systems, "interpreter", lambda _: sys.executable)
    monkeypatch.setattr(systems, "run", run_here)
    generate(tmp_path / "shop", documents=300, categories=6)
    saved = tmp_path / "results.json"
    results.save([result("pecos"), result("svm", 0.0)], saved)
    tuning = "--tune", "--choices", str(tmp_path / "choices.json"), "--repeats", "2"
    main([str(tmp_path), "--system", "svm", "--results", str(saved), *tuning])
    pecos, svm = results.load(saved)
    assert pecos == result("pecos")
    (choice,) = results.load(tmp_path / "choices.json")
    assert svm["accuracy"] == pytest.approx(choice["accuracy"], abs=1e-3) and svm["runs"] == 2
    assert svm["accuracy"] > 0.5
    assert all(svm[column.key] > 0 for column in results.COLUMNS)
    assert "| shop | flat SVM |" in capsys.readouterr().out


@pytest.mark.parametrize("best", [1 / 9, 1, 3, 27])
def test_tuning_climbs_to_the_best_cost(best):
    assert climb(lambda cost: -abs(cost - best)) == pytest.approx(best)


def test_an_unknown_corpus_is_refused_with_the_known_ones(tmp_path):
    generate(tmp_path / "shop", documents=5, categories=2)
    with pytest.raises(SystemExit, match=r"No corpus shoe .* It has shop"):
        main([str(tmp_path), "--corpus", "shoe"])


def test_a_run_gets_its_threads_and_reports_its_memory(tmp_path):
    code = "import os; held = b'x' * 300_000_000; print(os.environ['OMP_NUM_THREADS'])"
    usage = run(Job(None, tmp_path, 3, 60, 1e9), sys.executable, "-c", code)
    assert usage.peak_mb > 300
    assert (tmp_path / "output.log").read_text() == "3\n"


@pytest.mark.parametrize(
    ("code", "limit", "memory", "reason"),
    [
        ("import time; time.sleep(60)", 0.1, 1e9, "over 0.1 s"),
        ("import time; held = b'x' * 60_000_000; time.sleep(60)", 60, 5e7, "over 0.05 GB"),
        ("raise ValueError('no model')", 60, 1e9, "ValueError: no model"),
    ],
)
def test_a_run_that_does_not_finish_says_why(tmp_path, code, limit, memory, reason):
    with pytest.raises(DidNotFinish, match=reason):
        run(Job(None, tmp_path, 1, limit, memory), sys.executable, "-c", code)


def test_only_first_answers_are_judged(tmp_path):
    cases = [
        (["a", "b"], [("a", 0.9), ("b", 0.1)]),
        (["a"], [("a", 0.5)]),
        (["b"], [("a", 0.5), ("b", 0.4)]),  # no threshold parts this from the one above
        (["b"], []),
    ]
    test, answers = tmp_path / "test.jsonl.gz", tmp_path / "answers.jsonl"
    with gzip.open(test, "wt") as truths, answers.open("w") as rows:
        for labels, ranking in cases:
            candidates = [{"category": c, "probability": p} for c, p in ranking]
            print(json.dumps({"id": "", "text": "", "labels": labels}), file=truths)
            print(json.dumps({"candidates": candidates}), file=rows)
    # Macro precision is (2/3 + 0) / 2, and macro recall (1 + 0) / 2.
    expected = {"accuracy": 0.5, "macro_f1": 0.4, "coverage_at_90": 0.25}
    assert judge(answers, test) == pytest.approx(expected)


def test_linked_files_count_once(tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "model").write_bytes(bytes(100))
    (tmp_path / "again").hardlink_to(tmp_path / "1" / "model")
    (tmp_path / "current").symlink_to("1")
    (tmp_path / "other").write_bytes(bytes(7))
    assert systems.size_on_disk(tmp_path) == 107


def test_no_system_sees_feature_zero(tmp_path):
    (tmp_path / "job").mkdir()
    rows = tmp_path / "rows.txt"
    rows.write_text("29 0:197 10:2\n")
    clean = systems.without_leak(Corpus("dmoz", [rows], rows, Path()), tmp_path / "job")
    assert clean.train[0].read_text() == clean.test.read_text() == "29 10:2\n"


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Soybean farming, field", Terms(pairs=True, pieces=True)),
        ("a long abstract " * 20, Terms()),
        ("下列关于DNA的叙述", Terms(pairs=True)),
    ],
)
def test_terms_follow_from_the_texts(text, terms):
    assert choose_terms([text] * 3) == terms


def test_the_peers_get_words_in_any_script():
    assert spaced_words("X-ray,\nहिन्दी 中文").split() == ["x", "ray", "हिन्दी", "中", "文"]
    assert spaced_words("10:2 45:1", given=True).split() == ["10", "10", "45"]


def test_the_table_and_the_plot_show_losses(tmp_path, capsys):
    generate(tmp_path / "shop", documents=5, categories=2)
    saved, plot = tmp_path / "results.json", tmp_path / "plot.png"
    failed = {"corpus": "shop", "system": "svm", "did_not_finish": "over 9 s"}
    results.save([result("cosimdb", 0.5), result("pecos", 0.25), failed], saved)
    main([str(tmp_path), "--results", str(saved), "--plot", str(plot), "--system"])
    cosimdb, pecos, svm = capsys.readouterr().out.splitlines()[4:7]
    assert "| **50.0** | 0.50 (2.0×) |" in cosimdb
    assert "| 25.0 | **0.25** |" in pecos
    assert "did not finish: over 9 s" in svm
    assert plot.read_bytes().startswith(b"\x89PNG")
