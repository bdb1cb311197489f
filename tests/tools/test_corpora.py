from tools.corpora import Example, find_corpora, read_examples
from tools.generate import generate


def write_lshtc(folder, tasks):
    for task, files in tasks.items():
        (folder / task).mkdir(parents=True)
        for name in files.split():
            (folder / task / f"{name}.txt").write_text("29 0:197 10:2 45:1\n")
    (folder / "cat_hier.txt").write_text("1 29\n")


def test_a_folder_is_one_corpus_or_holds_several(tmp_path):
    for name in ("b", "a"):
        generate(tmp_path / name, documents=5, categories=2)
    (tmp_path / "b" / "names.tsv").unlink()
    (tmp_path / "papers").mkdir()
    a, b = find_corpora(tmp_path)
    assert (a.name, a.train) == ("a", [tmp_path / "a" / "train.jsonl.gz"])
    assert (a.names, b.names) == (tmp_path / "a" / "names.tsv", None)
    assert find_corpora(tmp_path / "b") == [b]
    assert find_corpora(tmp_path / "papers") == find_corpora(tmp_path / "absent") == []


def test_each_lshtc_task_is_a_corpus(tmp_path):
    tasks = {
        "task1": "validation test",
        "task2": "train validation test classDescr",
        "task3": "validation test classDescr",
    }
    write_lshtc(tmp_path / "dmoz", tasks)
    corpora = find_corpora(tmp_path)
    assert [(c.name, c.train[0].name, c.names and c.names.name, c.for_peers) for c in corpora] == [
        ("dmoz-task1", "validation.txt", None, True),
        ("dmoz-task2", "train.txt", None, True),
        ("dmoz-task3", "validation.txt", "classDescr.txt", False),
    ]
    assert find_corpora(tmp_path / "dmoz" / "task2") == [corpora[1]]


def test_feature_zero_is_ignored(tmp_path):
    write_lshtc(tmp_path, {"task1": "test"})
    assert list(read_examples(tmp_path / "task1" / "test.txt")) == [
        Example("1", "10:2 45:1", ["29"])
    ]
