"""Whatever is saved, as a base or as a later segment, is what loads."""

from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import orjson
from hypothesis import given

from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Lists
from cosimdb.store import hdf5
from cosimdb.store.segments import Reader, Writer
from tests.kernels.matrices import generators

NO_LISTS = Lists.empty(0)


def some_lists(random, count):
    most = random.choice([5, 300, 70_000])
    return [random.integers(0, most, random.integers(4)).tolist() for _ in range(count)]


def edit_table(random, table, plain):
    """The same random edit, to a table and to a list of lists."""
    kind = random.integers(3)
    count = random.integers(4)
    if kind == 0:
        new = some_lists(random, count)
        return table.append(Lists.of(new)), plain + new
    rows = random.permutation(len(plain) + 3 * (kind == 1))[:count]
    new = some_lists(random, len(rows)) if kind == 1 else [[]] * len(rows)
    plain = plain + [[]] * (rows.max(initial=-1) + 1 - len(plain))
    for row, items in zip(rows, new, strict=True):
        plain[row] = items
    edited = table.with_rows(rows, Lists.of(new)) if kind == 1 else table.clear(rows)
    return edited, plain


def edit_array(random, array):
    kind = random.integers(5)
    if kind == 0:
        return array
    array = array[: random.integers(len(array) + 1)] if kind == 1 else array
    array = np.append(array, np.zeros(random.choice([0, 1, 30]), array.dtype))
    is_changed = random.random(len(array)) < 0.1
    return np.where(is_changed, random.choice([-1, 7, 70_000]), array).astype(np.int32)


@given(generators)
def test_a_patched_table_behaves_like_a_list_of_lists(random):
    table = Patched.of(NO_LISTS)
    plain = []
    for _ in range(8):
        table, plain = edit_table(random, table, plain)
        rows = random.integers(0, len(plain) + 2, 5)
        assert table.merged().tolist() == plain
        assert table.take(rows).tolist() == [[*plain, [], []][n] for n in rows]


@given(generators)
def test_any_history_of_saves_and_merges_loads_as_it_was(random):
    table = Patched.of(NO_LISTS)
    plain = []
    array = np.empty(0, np.int32)
    lists = []
    reader = None
    narrow = bool(random.integers(2))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for night in range(8):
            for _ in range(random.integers(3)):
                table, plain = edit_table(random, table, plain)
            array = edit_array(random, array)
            lists = lists + some_lists(random, random.choice([0, 1, 9]))
            since = reader if random.random() < 0.8 else None
            path = Path(folder, f"{night}.h5")
            with hdf5.created(path) as root:
                writer = Writer(root, since)
                writer.value("night", night)
                writer.patched("rows", table, narrow)
                writer.part("inner").table("lists", Lists.of(lists))
                writer.training.array("numbers", array, narrow)
                writer.finish()
            files = [*(since.files if since else ()), hdf5.ArrayFile(path)]
            reader = Reader(files, for_training=True)
            saved = array.tolist()
            table = reader.patched("rows", NO_LISTS)
            array = reader.training.array("numbers", np.int32)
            assert (reader.value("night"), array.tolist()) == (night, saved)
            assert table.merged().tolist() == plain
            assert reader.part("inner").table("lists", NO_LISTS).tolist() == lists
            assert not len(Reader(files, for_training=False).training.array("numbers", np.int32))


def test_a_later_segment_holds_what_the_format_says(tmp_path):
    def save(name, since, numbers, table):
        with hdf5.created(tmp_path / name) as root:
            writer = Writer(root, since)
            writer.value("night", name)
            writer.array("numbers", numbers)
            writer.table("same", Lists.of([[1], [2, 3]]))
            writer.patched("rows", table)
            writer.finish()

    save("base", None, np.arange(10), Patched.of(Lists.of([[1], [2]])))
    reader = Reader([hdf5.ArrayFile(tmp_path / "base")], for_training=True)
    reader.table("same", NO_LISTS)
    numbers = np.append(reader.array("numbers", np.int64), 300)
    table = reader.patched("rows", NO_LISTS).append(Lists.of([[4, 5]]))
    save("later", reader, numbers, table)

    with h5py.File(tmp_path / "later") as file:
        datasets = {name: file[name][:] for name in file}
    assert orjson.loads(datasets.pop("contents").tobytes()) == {
        "values": {"night": "later"},
        "heights": {"rows": 3},
        "patched": {"numbers": 11},
        "whole": ["numbers.at", "numbers.to", "rows.at", "rows.lengths", "rows.0"],
    }
    assert {name: (array.dtype.name, array.tolist()) for name, array in datasets.items()} == {
        "numbers.at": ("uint8", [10]),
        "numbers.to": ("int64", [300]),
        "rows.at": ("uint8", [2]),
        "rows.lengths": ("uint8", [2]),
        "rows.0": ("int32", [4, 5]),
    }
