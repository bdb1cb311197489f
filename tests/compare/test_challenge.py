from tools.challenge import tables
from tools.challenge.__main__ import hold
from tools.markdown import publish, table

ACCURACIES = {"cosim": 0.5, "ooz": 0.2, "flat-svm": 0.4, "beam-svm": 0.3}


class Store:
    def compare(self, test, methods):
        return [
            {"method": method, "accuracy": ACCURACIES[method], "p_test": 0.01, "s_test": 0.2}
            for method in methods
        ]


def test_a_refresh_runs_the_best_rivals_again_and_keeps_the_rest():
    earlier = {"cosim": 0.1, "ooz": 0.21, "flat-svm": 0.41, "beam-svm": 0.31}
    results = {"task 1": {method: {"accuracy": share} for method, share in earlier.items()}}
    hold([("task 1", Store(), None)], ["cosim"], results, rivals=2)
    found = {method: row["accuracy"] for method, row in results["task 1"].items()}
    assert found == ACCURACIES | {"ooz": 0.21}
    last_line = tables.leaders(results).splitlines()[-1]
    assert last_line == "| task 1 (stand-in) | `cosim` 50.0 | `flat-svm` 40.0 | 0.01 | 0.2 |"


def test_a_table_replaces_only_its_own_place_in_a_page(tmp_path):
    page = tmp_path / "page.md"
    other = "<!-- b -->\nkept\n<!-- end -->\n"
    page.write_text(f"<!-- a -->\nold\n<!-- end -->\n{other}")
    publish("a", table(["x"], [[1]]), page)
    assert page.read_text() == f"<!-- a -->\n| x |\n|---|\n| 1 |\n<!-- end -->\n{other}"
    publish("c", "new", page)
    assert page.read_text().endswith(f"{other}\n<!-- c -->\nnew\n<!-- end -->\n")
