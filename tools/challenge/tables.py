"""The results as tables. They are held by contest, then by method."""

from tools.markdown import percent, table

Results = dict[str, dict[str, dict]]

STAND_INS = ("task 1", "task 3", "task 4")


def ranked(rows: dict[str, dict]) -> list[str]:
    return sorted(rows, key=lambda method: -rows[method]["accuracy"])


def quality(results: Results) -> str:
    return _by_method(
        results,
        lambda row: (
            f"{percent(row['accuracy'])} / {percent(row['macro_f1'])} / {row['tree_error']:.2f}"
        ),
    )


def cost(results: Results) -> str:
    return _by_method(
        results,
        lambda row: (
            f"{row['train_seconds']:.1f} / {row['classify_seconds']:.2f} / {row['peak_mb']}"
        ),
    )


def leaders(results: Results) -> str:
    lines = []
    for contest, rows in results.items():
        order = ranked(rows)
        best = [f"`{method}` {percent(rows[method]['accuracy'])}" for method in order[:2]]
        tests = [rows[order[0]][test] for test in ("p_test", "s_test")]
        lines.append([_title(contest), *best, *tests])
    return table(["", "first", "second", "p-test", "S-test"], [x for x in lines if len(x) == 5])


def _by_method(results: Results, cell) -> str:
    methods = dict.fromkeys(method for rows in results.values() for method in ranked(rows))
    lines = [
        [
            f"`{method}`",
            *(cell(rows[method]) if method in rows else "" for rows in results.values()),
        ]
        for method in methods
    ]
    return table(["method", *map(_title, results)], lines)


def _title(contest: str) -> str:
    return f"{contest} (stand-in)" if contest in STAND_INS else contest
