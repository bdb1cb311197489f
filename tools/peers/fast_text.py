"""fastText with hierarchical softmax, and its own word pairs and character pieces."""

from pathlib import Path

import fasttext

from tools.peers import TOP, Ranker, Ranking, Task
from tools.peers.terms import PIECE

LABEL = "__label__"


def train(task: Task, folder: Path) -> None:
    data = folder / "train.txt"
    with data.open("w", encoding="utf-8") as file:
        for text, labels in zip(task.texts, task.labels, strict=True):
            print(*(f"{LABEL}{label}" for label in labels), text, file=file)
    piece = PIECE if task.terms.pieces else 0
    model = fasttext.train_supervised(
        str(data),
        loss="hs",
        epoch=25,
        lr=task.cost,
        wordNgrams=2 if task.terms.pairs else 1,
        minn=piece,
        maxn=piece,
        bucket=500_000,  # the default of 2 million makes every model 800 MB
        thread=task.threads,
        verbose=0,
    )
    model.save_model(str(folder / "model.bin"))
    data.unlink()


def load(folder: Path, threads: int) -> Ranker:
    """fastText predicts on one thread, whatever it is offered."""
    model = fasttext.load_model(str(folder / "model.bin"))

    def rank(texts: list[str]) -> list[Ranking]:
        return [
            zip([int(label.removeprefix(LABEL)) for label in labels], scores.tolist(), strict=True)
            for labels, scores in zip(*model.predict(texts, k=TOP), strict=True)
        ]

    return rank
