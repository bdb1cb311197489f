from tests import shop

DEPARTMENT = {leaf: above for above, leaf in shop.EDGES}


def test_answers_and_back_offs_keep_to_the_precision(vague):
    rows = shop.vague_documents(4000, seed=1)
    outcomes = {"answered": [], "backed_off": [], "abstained": []}
    for row, answer in zip(rows, vague.classify(rows, precision=0.9), strict=True):
        (leaf,) = row["labels"]
        wanted = {"answered": [leaf], "backed_off": [DEPARTMENT[leaf]], "abstained": []}
        outcomes[answer["decision"]].append(answer["labels"] == wanted[answer["decision"]])
    assert all(len(it) > 100 and sum(it) > 0.86 * len(it) for it in outcomes.values())
    figures = vague.evaluate(rows, precision=0.9)
    assert round(figures["coverage"] * len(rows)) == len(outcomes["answered"])


def test_a_higher_precision_answers_less(vague):
    coverages = [vague.evaluate(precision=it)["coverage"] for it in (0.7, 0.8, 0.9)]
    assert coverages[0] > coverages[1] > coverages[2] > 0


def test_a_precision_that_cannot_be_promised_is_not(vague):
    answer = vague.classify_text("kayak1 kayak2 kayak3 boats1", precision=0.999)
    assert answer["labels"] == [] and "too few held-out documents" in answer["reason"]
