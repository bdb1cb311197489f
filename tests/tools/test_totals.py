from tools import totals
from tools.generate import generate


def test_a_corpus_gives_a_line_for_each_scenario_that_a_store_confirms(tmp_path, capsys):
    generate(tmp_path / "shop", documents=1500, categories=10)
    totals.main([str(tmp_path), "--gold", "60", "--samples", "10"])
    out, err = capsys.readouterr()
    lines = [line.strip("| ").split(" | ") for line in out.splitlines() if "| shop" in line]
    assert [line[2] for line in lines[:2]] == ["in the file", "apart"]
    assert err.count("Confirmed") == len(lines)
    figures = dict(zip(totals.HEADER, lines[0], strict=True))
    assert float(figures["estimate"]) < float(figures["gold alone"])
    assert float(figures["held, largest"]) >= 95
