"""Whatever is said, revised and taken back, a store shows the labels that the rules give.

LABEL_HISTORY_SEEDS=100-140 tries other walks.
"""

import os
import random
from collections import Counter
from itertools import count

import pytest

import cosimdb
from tests import shop
from tests.commands.label_oracle import Oracle, Statement, plain

FIRST_SEED, LAST_SEED = map(int, os.environ.get("LABEL_HISTORY_SEEDS", "1-2").split("-"))
CATEGORIES = list("abcdef")
IDS = [f"d{serial}" for serial in range(14)]
TEXTS = ["sea kayak", "dome tent", "red canoe", "old piano", "ripe melon", "tin flute"]
KNOWN_TEXT = "carbon paddle"
UNKNOWN_TEXTS = ["qqq", "zzz"]
# How often a walk takes each action, in an order of its own.
ACTIONS = Counter(
    export_of_source=2,
    old_export=2,
    labelled_rows=2,
    unlabelled_rows=2,
    machine_rows=2,
    gold_rows=1,
    decisions=4,
    undo=2,
    tonight=1,
    deletion=1,
    revision=2,
    revision_taken_back=2,
    new_category=1,
    retrain=1,
    rollback=1,
    same_night_again=2,
    restore=1,
)


class Walk:
    """Does each action to a store and to the oracle, and compares the two."""

    def __init__(self, folder, seed):
        self.folder = folder
        self.draw = random.Random(seed)
        self.serial = count()
        self.store = cosimdb.open(folder / "store", threads=1)
        self.oracle = Oracle(CATEGORIES)
        self.trace = []
        self.changes = []
        self.exports = []
        self.touched = []
        self.store.ingest(hierarchy=[{"id": id, "parents": []} for id in CATEGORIES])
        rows = [shop.row(id, self.text(id), *self.labels()) for id in IDS[:6]]
        self.ingest([*rows, shop.row("known", KNOWN_TEXT, "a")], "labelled", sync=True)
        self.retrain()
        self.changes = []

    # What to say

    def some(self, choices, most):
        return self.draw.sample(choices, min(len(choices), self.draw.randint(1, most)))

    def labels(self):
        return self.draw.sample(sorted(self.oracle.categories()), self.draw.choice([1, 1, 1, 2]))

    def text(self, id):
        text = self.oracle.text(id)
        if not text or self.draw.random() < 0.15:
            text = self.draw.choice(TEXTS)
        return self.draw.choice([text, text, text, text.upper(), text.replace(" ", "  ")])

    def row(self, id, repeats=0.3):
        """Return a row that repeats the source, echoes the present labels or says anything."""
        last = self.oracle.labels(self.oracle.latest(id, "source"))
        present = self.oracle.labels(self.oracle.holding(id))
        labels = last if self.draw.random() < repeats else self.draw.choice([present, []])
        labels = labels or self.labels()
        return shop.row(id, self.text(id), *self.draw.sample(labels, len(labels)))

    def any_ids(self, most):
        return self.some(sorted({*IDS, *self.oracle.documents()} - {"known"}), most)

    def listed(self, kind):
        """Return most of the documents that a full export of this kind would have."""
        ids = [id for id in self.oracle.documents() if self.oracle.synced(id, kind)]
        return [id for id in ids if self.draw.random() < 0.9]

    # Commands

    def call(self, method, *arguments, **options):
        self.trace.append(f"{method.__name__}{(*arguments, options)}")
        return method(*arguments, **options)

    def changed(self, command, *arguments):
        """Note a command, so that it can be given again, and return its run."""
        (run,) = shop.column(self.store, "SELECT max(id) FROM runs")
        self.changes.append((run, command, arguments))
        return run

    def ingest(self, rows, kind, sync=False):
        options = {} if kind == "labelled" else {kind: True}
        self.call(self.store.ingest, rows, sync=sync, force=True, **options)
        self.oracle.ingest(rows, kind, sync, self.changed(self.ingest, rows, kind, sync))
        self.touched = [row["id"] for row in rows]
        if kind == "labelled":
            self.exports.append((rows, sync, self.oracle.categories()))

    def delete(self, ids):
        ids = [id for id in ids if self.oracle.text(id)]
        if ids:
            self.call(self.store.delete, *ids)
            self.oracle.delete(ids, self.changed(self.delete, ids))

    def revise(self, crosswalk):
        self.call(self.store.revise, crosswalk, force=True)
        self.oracle.revise(crosswalk, self.changed(self.revise, crosswalk))

    def add_category(self, id):
        self.call(self.store.ingest, hierarchy=[{"id": id, "parents": []}], force=True)
        self.oracle.add_category(id, self.changed(self.add_category, id))

    def decide(self, id, labels):
        gold = not self.oracle.by_person(id) and self.draw.random() < 0.1
        decision = self.call(self.store.review.decide, id, labels, gold=gold)
        self.oracle.decide(id, labels, decision["id"], gold)

    # Actions

    def export_of_source(self):
        ids = sorted({"known", *self.listed("labelled"), *self.any_ids(3)})
        self.ingest([self.row(id, repeats=0.7) for id in ids], "labelled", sync=True)

    def old_export(self):
        """Ingest an earlier file again, with the ids that its categories have now."""
        rows, sync, meanings = self.draw.choice(self.exports[-3:])
        recoded = []
        for row in rows:
            labels = {self.oracle.category(meanings[label]) for label in row["labels"]}
            if None not in labels:
                recoded.append(row | {"labels": sorted(labels)})
        if recoded:
            self.ingest(recoded, "labelled", sync)

    def labelled_rows(self):
        self.ingest([self.row(id) for id in self.any_ids(6)], "labelled")

    def rows_of_kind(self, kind, most):
        sync = self.draw.random() < 0.3
        ids = sorted({*self.any_ids(most), *(self.listed(kind)[1:] if sync else [])})
        return [self.row(id) for id in ids], sync

    def unlabelled_rows(self):
        rows, sync = self.rows_of_kind("unlabelled", 7)
        self.ingest([{"id": it["id"], "text": it["text"]} for it in rows], "unlabelled", sync)

    def machine_rows(self):
        rows, sync = self.rows_of_kind("machine", 6)
        self.ingest(rows, "machine", sync)

    def gold_rows(self):
        rows, sync = self.rows_of_kind("gold", 2)
        drawn = [id for id in self.oracle.documents() if self.oracle.drawn(id)]
        rows += [self.row(id) for id in drawn[:1] if all(row["id"] != id for row in rows)]
        if self.draw.random() < 0.4:
            rows[0]["labels"] = []
        self.ingest(rows, "gold", sync)

    def decisions(self):
        oracle = self.oracle
        ids = oracle.documents()
        queues = [
            ids,
            [id for id in self.touched if id in ids],
            [id for id in ids if not oracle.by_person(id)],
            [id for id in ids if oracle.lost(oracle.holding(id))],
            [id for id in ids if oracle.drawn(id)],
        ]
        chosen = [self.draw.choice(queue) for queue in queues if queue]
        self.touched = self.some(chosen, 4)
        for id in self.touched:
            if not oracle.gold(id) or oracle.lost(oracle.holding(id)):
                self.decide(id, [] if self.draw.random() < 0.15 else self.labels())

    def undo(self):
        holding = [self.oracle.holding(id) for id in self.oracle.documents()]
        decisions = [it for it in holding if it and it.decision and not it.copied]
        for statement in self.some(decisions, 2):
            self.call(self.store.review.undo, statement.decision)
            self.oracle.undo(statement.decision)
            self.touched = [statement.document]

    def tonight(self):
        """Queue a night's input. Which rows are answered or drawn is the store's to say."""
        texts = [KNOWN_TEXT] * 25 + self.draw.choices(UNKNOWN_TEXTS + TEXTS, k=4)
        rows = [{"id": f"q{next(self.serial)}", "text": text} for text in texts]
        labelled = filter(self.oracle.first_hand, self.oracle.documents())
        passed_over = [{"id": id, "text": self.oracle.text(id)} for id in labelled]
        answers = list(self.store.classify(rows + passed_over, queue=True, warn=False))
        drawn = self.audit("random")
        self.touched = []
        for row, answer in zip(rows, answers, strict=False):
            if row["id"] in drawn or answer["decision"] == "abstained":
                self.trace.append(f"queued {row}, drawn: {row['id'] in drawn}")
                self.oracle.queue(row["id"], row["text"], row["id"] in drawn)
                self.touched.append(row["id"])
        if self.draw.random() < 0.3:
            list(self.store.classify(rows, queue=True, warn=False))

    def deletion(self):
        self.delete(self.any_ids(3))

    def revision(self):
        ids = sorted(self.oracle.categories())
        first, second, third = self.draw.sample(ids, 3)
        new = f"c{next(self.serial)}"
        free = self.draw.choice([new, *(id for id in CATEGORIES if id not in ids)])
        crosswalks = [
            [(first, free)],
            [(first, second), (second, first)],
            [(first, second), (second, third), (third, free)],
            [(first, free), (first, f"{new}x")],
            [(first, first), (first, free)],
        ]
        if len(ids) > 4:
            crosswalks += [
                [(first, second)],
                [(first, free), (second, free)],
                [(first, "")],
                [(first, ""), (second, first)],
                [(first, second), (first, third)],
            ]
        self.revise(self.draw.choice(crosswalks))

    def revision_taken_back(self):
        """Decide on the ids that a revision gives a new meaning, and roll it back."""
        before = self.oracle.categories()
        self.revision()
        changed = [id for id, it in self.oracle.categories().items() if it != before.get(id)]
        self.touched = self.draw.sample(self.training_documents(), 2)
        for id, label in zip(self.touched, changed, strict=False):
            self.decide(id, [label])
        self.rollback()

    def new_category(self):
        self.add_category(f"n{next(self.serial)}")

    def retrain(self):
        if any(self.oracle.labels(self.oracle.holding(id)) for id in self.training_documents()):
            self.call(self.store.retrain, force=True)

    def rollback(self):
        """Undo the latest change, if the store can, and return the commands that made it."""
        try:
            undone = self.store.rollback(force=True, dry_run=True)["undone"]
        except cosimdb.CosimError as error:
            assert "nothing to go back to" in str(error)
            return []
        first_run = min(run["id"] for run in undone)
        self.call(self.store.rollback, force=True)
        self.oracle.rollback(first_run)
        night = [change for change in self.changes if change[0] >= first_run]
        self.changes = [change for change in self.changes if change[0] < first_run]
        return night

    def same_night_again(self):
        self.decisions()
        night = self.rollback()
        for _, command, arguments in night:
            self.check()
            command(*arguments)

    def restore(self):
        backup = self.folder / f"backup{next(self.serial)}"
        self.call(self.store.export, backup)
        self.store = cosimdb.open(self.folder / f"store{next(self.serial)}", threads=1)
        self.store.ingest(backup, hierarchy=backup)
        self.check()
        self.retrain()
        self.changes = []
        for event in self.oracle.log:
            event.run = None

    # Comparisons

    def training_documents(self):
        return [id for id in self.oracle.documents() if not self.oracle.gold(id)]

    def audit(self, kind):
        return [row["id"] for row in self.store.audit(kind, top=999)]

    def check(self):
        self.check_history()
        self.check_look()
        self.check_queues()

    def check_history(self):
        oracle = self.oracle
        query = "FROM label_history WHERE state = 'holds' OR (state != 'undo' AND NOT copied)"
        shown = Counter(
            (it["document"], it["author"], it["state"], it["copied"], *sorted(it["labels"]))
            for it in self.store.sql(query)
        )
        expected = Counter(
            (id, it.author, oracle.state(it), it.copied, *oracle.labels(it))
            for id in oracle.ids()
            for it in oracle.events(id, Statement)
            if not it.copied or it is oracle.holding(id)
        )
        assert_same(shown, expected)

    def check_look(self):
        oracle = self.oracle
        ids = oracle.documents()
        for id in {*self.touched[:2], self.draw.choice(ids)}.intersection(ids):
            seen = self.store.review.look(id)
            holding = oracle.holding(id)
            assert plain(seen["text"]) == oracle.text(id), id
            assert sorted(seen["labels"]) == oracle.labels(holding), id
            assert bool(seen["lost"]) == bool(oracle.lost(holding)), id
            assert seen["author"] == (holding and holding.author), id
            assert seen["gold"] == oracle.gold(id), id
            assert seen["drawn"] == oracle.drawn(id), id

    def check_queues(self):
        oracle = self.oracle
        ids = oracle.documents()
        unfiled = {id for id in ids if oracle.lost(oracle.holding(id))}
        assert set(shop.column(self.store, "SELECT document FROM unfiled")) == unfiled
        assert set(self.audit("unfiled")) == unfiled
        assert sorted(self.audit("random")) == [id for id in ids if oracle.drawn(id)]
        waiting = [id for id in ids if not oracle.holding(id) and not oracle.drawn(id)]
        asked = self.audit("next")
        assert set(asked) <= set(waiting)
        assert sorted(map(oracle.text, asked)) == sorted(set(map(oracle.text, waiting)))

    def check_tables(self):
        oracle = self.oracle
        query = """
            SELECT id, text, labels, false AS gold FROM documents
            UNION ALL SELECT id, text, labels, true FROM gold
        """
        shown = Counter(
            (it["id"], plain(it["text"]), it["gold"], *sorted(it["labels"]))
            for it in self.store.sql(query)
        )
        expected = Counter(
            (id, oracle.text(id), oracle.gold(id), *oracle.labels(oracle.holding(id)))
            for id in oracle.documents()
        )
        assert_same(shown, expected)

    def actions(self):
        return self.draw.sample(list(ACTIONS.elements()), ACTIONS.total())

    def step(self, action):
        generation = self.store.review.generation()
        getattr(self, action)()
        self.check()
        # The tables show the decisions only once a writer has taken them in.
        wrote_last = self.trace[-1].startswith(("ingest", "delete", "revise", "retrain"))
        if wrote_last and self.store.review.generation() != generation:
            self.check_tables()


def assert_same(shown, expected):
    unexpected = sorted(shown - expected)
    missing = sorted(expected - shown)
    assert not unexpected and not missing, f"unexpected: {unexpected}, missing: {missing}"


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_a_store_follows_the_rules_of_labels(tmp_path, seed):
    walk = Walk(tmp_path, seed)
    try:
        for action in walk.actions():
            walk.step(action)
    except Exception as error:
        raise AssertionError("\n".join(["After:", *walk.trace])) from error
