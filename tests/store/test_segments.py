"""Whatever is saved, as a base or as a later segment, is what loads."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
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


def edit_layers(random, table, plain):
    """The same random edit, to a table and to a list of lists."""
    kind, count = random.integers(3), random.integers(4)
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
    return np.where(random.random(len(array)) < 0.1, random.choice([-1, 7, 70_000]), array).astype(
        np.int32
    )


@given(generators)
def test_layers_behave_like_a_list_of_lists(random):
    table, plain = Patched.of(NO_LISTS), []
    for _ in range(8):
        table, plain = edit_layers(random, table, plain)
        rows = random.integers(0, len(plain) + 2, 5)
        assert table.merged().tolist() == plain
        assert table.take(rows).tolist() == [[*plain, [], []][n] for n in rows]


@given(generators)
def test_any_history_of_saves_and_merges_loads_as_it_was(random):
    table, plain, array = Patched.of(NO_LISTS), [], np.empty(0, np.int32)
    lists, reader, narrow = [], None, bool(random.integers(2))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for night in range(8):
            for _ in range(random.integers(3)):
                table, plain = edit_layers(random, table, plain)
            array, lists = (
                edit_array(random, array),
                lists + some_lists(random, random.choice([0, 1, 9])),
            )
            since, path = reader if random.random() < 0.8 else None, Path(folder, f"{night}.h5")
            with hdf5.created(path) as root:
                writer = Writer(root, since)
                writer.value("night", night)
                writer.patched("rows", table, narrow)
                writer.part("inner").table("lists", Lists.of(lists))
                writer.training.array("numbers", array, narrow)
                writer.finish()
            files = [*(since.files if since else ()), hdf5.ArrayFile(path)]
            reader, saved = Reader(files, for_training=True), array.tolist()
            table, array = (
                reader.patched("rows", NO_LISTS),
                reader.training.array("numbers", np.int32),
            )
            assert (reader.value("night"), array.tolist()) == (night, saved)
            assert table.merged().tolist() == plain
            assert reader.part("inner").table("lists", NO_LISTS).tolist() == lists
            assert not len(Reader(files, for_training=False).training.array("numbers", np.int32))
