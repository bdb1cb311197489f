import pytest

from cosimdb import CosimError
from cosimdb.compare.contenders import choose
from cosimdb.compare.runner import Result
from cosimdb.compare.standings import standings
from cosimdb.compare.systems import SYSTEMS
from cosimdb.settings import Settings
from tests.evaluate.outcomes import taxonomy


def test_each_row_is_tested_against_the_next():
    def result(right):
        return Result([["a"]] * right + [["b"]] * (100 - right), 1.0, 2.0, 3)

    results = {"weak": result(40), "silent": Result([[]] * 100, 0, 0, 0), "strong": result(60)}
    strong, weak, silent = standings(results, [("a",)] * 100, taxonomy(a="top", b="top"))
    assert strong == {
        "method": "strong",
        "accuracy": 0.6,
        "macro_f1": 0.75,
        "tree_error": 0.8,
        "train_seconds": 1.0,
        "classify_seconds": 2.0,
        "peak_mb": 3,
        "p_test": 0.00468,
        "s_test": 1.0,
    }
    assert weak["method"] == "weak" and weak["p_test"] < 1e-9
    assert (silent["accuracy"], silent["p_test"], silent["s_test"]) == (0, None, None)


def test_every_method_runs_by_default():
    titles = [contender.title for contender in choose([], Settings())]
    assert titles == ["cosim", "paper", *SYSTEMS]


def test_settings_are_added_to_those_of_the_store():
    (contender,) = choose(["paper:routes=3,iterations=2"] * 2, Settings(word_share=0.5))
    assert contender.settings == Settings(method="paper", word_share=0.5, routes=3, iterations=2)


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("svm", "Choose from: cosim, paper, flat-svm"),
        ("ooz:passes=2", "takes no settings"),
        ("paper:routes", "name=value"),
        ("paper:route=2", "Did you mean: routes"),
        ("paper:routes=0", "from 1 to 20"),
    ],
)
def test_a_wrong_method_is_refused(title, message):
    with pytest.raises(CosimError, match=message):
        choose([title], Settings())
