import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import Calibration, RankedSample
from cosimdb.model.levels import Levels
from cosimdb.model.method import Ranking
from cosimdb.model.precision import choose_policy
from cosimdb.records import Category
from cosimdb.taxonomy import Taxonomy
from tests import shop

DEPARTMENT = {leaf: above for above, leaf in shop.EDGES}


def test_answers_and_back_offs_keep_to_the_precision(vague):
    rows = shop.vague_documents(4000, seed=1)
    outcomes = {"answered": [], "backed_off": [], "abstained": []}
    for row, answer in zip(rows, vague.classify(rows, precision=0.9), strict=True):
        (leaf,) = row["labels"]
        wanted = {"answered": [leaf], "backed_off": [DEPARTMENT[leaf]], "abstained": []}
        outcomes[answer["decision"]].append(answer["labels"] == wanted[answer["decision"]])
    assert len(outcomes["answered"]) > 1800 and np.mean(outcomes["answered"]) >= 0.9
    assert len(outcomes["backed_off"]) > 100 and np.mean(outcomes["backed_off"]) >= 0.9
    figures = vague.evaluate(rows, precision=0.9)
    assert round(figures["coverage"] * len(rows)) == len(outcomes["answered"])


def coin_tosses(count, draw):
    """Return a sample of choices between two categories, and each first answer's true chance."""
    gaps = draw.exponential(2, count).astype(np.float32)
    chances = 1 / (1 + np.exp(-gaps))
    categories = np.tile(np.int32([0, 1]), (count, 1))
    scores = np.stack([gaps / 2, -gaps / 2], axis=1)
    closeness = np.full((count, 1), 0.7, np.float32)
    ranking = Ranking(categories, scores, closeness, np.zeros(count, np.int32))
    labels = Lists.singles(draw.random(count) > chances)
    return RankedSample(np.arange(1, count + 1), draw.random(count), labels, ranking), chances


def test_the_promise_holds_for_about_nine_samples_in_ten():
    """Without its confidence bound it would hold for about six."""
    draw = np.random.default_rng(0)
    categories = Categories.of(Taxonomy([Category("a"), Category("b")]), ["a", "b"], np.ones(2))
    future, chances = coin_tosses(20_000, draw)
    kept = []
    coverages = []
    for _ in range(300):
        calibration = Calibration.fit(coin_tosses(500, draw)[0], True, None, True)
        policy = choose_policy(Levels(categories, calibration), None, 0.9)
        answered = calibration.probabilities(future.ranking)[:, 0] >= policy.answer_from
        kept.append(chances[answered].sum() >= 0.9 * answered.sum())
        coverages.append(answered.mean())
    assert np.mean(kept) >= 0.86  # 0.9, less the sampling error of so many trials
    assert np.mean(coverages) > 0.48


def test_a_higher_precision_answers_less(vague):
    coverages = [vague.evaluate(precision=it)["coverage"] for it in (0.7, 0.8, 0.9)]
    assert coverages[0] > coverages[1] > coverages[2] > 0


def test_a_precision_that_cannot_be_promised_is_not(vague):
    answer = vague.classify_text("kayak1 kayak2 kayak3 boats1", precision=0.999)
    assert answer["labels"] == [] and "too few held-out documents" in answer["reason"]


def test_no_answer_is_given_at_a_low_probability_because_the_others_are_easy(tmp_path):
    store = shop.trained(tmp_path, shop.documents(60))
    assert store.evaluate()["accuracy"] > 0.97
    assert store.classify_text("kayak kayak1 boats1 any1", precision=0.9)["labels"] == ["kayak"]
    assert store.classify_text("any1 any2", precision=0.9)["decision"] == "abstained"


def test_a_batch_of_unfamiliar_texts_is_warned_of(vague, caplog):
    texts = [row["text"] for row in shop.vague_documents(300, seed=1)]
    list(vague.classify(texts, precision=0.9))
    assert not caplog.messages
    foreign = [f"{text.split()[0]} wholly different sort of prose" for text in texts]
    assert all(answer["unfamiliar"] for answer in list(vague.classify(foreign, precision=0.9)))
    assert "unlike the documents" in caplog.text and "--gold" in caplog.text


@shop.every_method
def test_a_store_that_is_too_small_to_measure_says_so_and_is_modest(shops, vague, method):
    answer = shops[method].classify_text("kayak kayak1 boats1")
    assert answer["calibrated"] is False and answer["candidates"][0]["probability"] <= 0.7
    assert "calibrated" not in vague.classify_text("kayak1")
