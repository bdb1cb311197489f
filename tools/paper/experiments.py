"""The paper's experiments, and ours on its settings. Each gives a table."""

from tools.markdown import percent, table
from tools.paper.task import Task, score

SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
ITERATIONS = (0, 1, 2, 4)
VARIANTS = (
    {},
    {"selection": "sequential"},
    {"routing": "chisim"},
    {"levels": 3},
    {"levels": 4},
    {"sample_size": 200},
    {"sample_size": 200, "sampling": "medoids"},
    {"word_score": "mi"},
    {"word_score": "bns"},
    {"word_share": 0.5},
    {"pruning": 0},
    {"pruning": 0.6},
    {"pseudo_norm": 1},
    {"routes": 2},
    {"neighbours": 5},
)


def table_1(task_2: Task, task_1: Task) -> str:
    rows = [["published", 91, 66.5, 66.3, 28.3, "", 28.3]]
    for title, task in (("task 2", task_2), ("task 1 stand-in", task_1)):
        model = task.model()
        train, test = score(model, task.train), score(model, task.test)
        valid = (
            "" if task.validation == task.train else percent(score(model, task.validation).right)
        )
        shares = *map(percent, train[:2]), valid, *map(percent, test[:2])
        rows.append([title, len(model.collection.clusters.live), *shares])
    columns = "routing, training", "training", "validation", "routing, test", "test"
    return table(["", "clusters", *columns], rows)


def figure_3(task_2: Task, task_1: Task) -> str:
    def figures(task: Task, share: float) -> list[object]:
        model = task.model(routing_share=share, iterations=0)
        words = len(model.method.router.weights.columns) / len(model.collection.clusters.live)
        return [round(words), *(percent(score(model, f).routed) for f in (task.train, task.test))]

    columns = "words", "training", "test"
    header = ["share", *(f"task {number}: {column}" for number in (2, 1) for column in columns)]
    return table(header, [[s, *figures(task_2, s), *figures(task_1, s)] for s in SHARES])


def iterations(task_2: Task, task_1: Task) -> str:
    def figures(task: Task, steps: int) -> list[str]:
        return list(map(percent, score(task.model(iterations=steps), task.test)[1:]))

    header = ["iterations", "task 2", "with perfect routing", "task 1", "with perfect routing"]
    return table(header, [[n, *figures(task_2, n), *figures(task_1, n)] for n in ITERATIONS])


def variants(task_2: Task, task_1: Task) -> str:
    rows = []
    for settings in VARIANTS:
        title = ", ".join(f"`{name}={value}`" for name, value in settings.items()) or "defaults"
        model = task_2.model(**settings)
        scores = [score(model, task_2.validation), score(model, task_2.test)]
        scores.append(score(task_1.model(**settings), task_1.test))
        rows.append([title, *(f"{percent(s.right)} ({percent(s.routed)})" for s in scores)])
    return table(["", "task 2, validation", "task 2, test", "task 1, test"], rows)
