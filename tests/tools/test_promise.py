from tools import promise
from tools.generate import generate


def test_a_corpus_gives_a_line_for_each_input_and_precision(tmp_path, capsys):
    generate(tmp_path / "shop", documents=1500, categories=10)
    promise.main([str(tmp_path), "--gold", "100", "--samples", "1"])
    lines = [line.split(" | ") for line in capsys.readouterr().out.strip().splitlines()[-4:]]
    assert [line[1] for line in lines] == ["the test file"] * 2 + ["20% of categories missing"] * 2
    whole, _, missing, _ = (float(line[4]) for line in lines)
    assert missing < whole
