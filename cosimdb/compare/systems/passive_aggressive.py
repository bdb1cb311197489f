"""Online: the smallest change that puts a true category a margin ahead of its best rival."""

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.online import Links, Trial, committee


def train(corpus: Corpus, largest_step: float = 0.25, passes: int = 5) -> Predictor:
    def update(links: Links, trial: Trial) -> None:
        rival = int(trial.leads.argmin())
        contested = trial.leads[rival] < float("inf")
        # Documents have unit length, so a step on both sides widens the lead by twice itself.
        step = min(largest_step, (1 - trial.leads[rival]) / 2) if contested else largest_step
        if step > 0:
            links.add(trial.category, step * trial.values)
            if contested:
                links.add(rival, -step * trial.values)

    return committee(corpus, update, passes)
