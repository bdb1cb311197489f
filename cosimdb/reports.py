"""What the methods of a store return. Each is a plain dict, as `--json` prints it."""

from typing import Any, NotRequired, TypedDict

Row = dict[str, Any]


class DeleteReport(TypedDict):
    deleted: int
    summary: str


class RevisedRules(TypedDict):
    """The rules that a change to the taxonomy could not take along as they were, by name."""

    removed: list[str]  # their category is split or retired
    widened: list[str]  # they now cover a category that they did not
    narrowed: list[str]  # a category that they covered has moved out from under them


class IngestReport(DeleteReport):
    rows: int  # the good rows that were read
    added: int
    replaced: int  # they got another text
    labelled: int  # they had no label
    relabelled: int
    fields_changed: int
    annotated: int  # only their metadata changed
    made_gold: int
    left_as_gold: int  # rows that were not stored, because their ids are gold
    unfiled: int  # documents whose label the taxonomy has deprecated
    upheld: int  # rows whose labels gave way to a person's
    own_answers: int  # rows that still have the answer of `classify`, and so are a machine's
    repeated_ids: int
    rejected: int
    rejects: str | None  # the file that holds the rejected rows
    categories: int  # new, changed or retired
    rules_added: int
    rules_removed: int  # the file of rules lacks them
    revised_rules: RevisedRules  # by the taxonomy's deprecations
    understood: list[str]  # how the files were read, and hints about their columns


class ReviseReport(TypedDict):
    renamed: int
    merged: int
    split: int
    retired: int
    moved: int  # documents; the four above count categories
    unfiled: list[Row]
    revised_rules: RevisedRules
    already_applied: bool
    summary: str


class RetrainReport(TypedDict):
    clusters: int
    retrained: list[int]
    reasons: dict[str, str]  # by cluster
    full: bool
    waiting: NotRequired[int]
    scored: NotRequired[int]
    batch_accuracy: NotRequired[float]
    held_out_accuracy: NotRequired[float | None]  # on the gold sample, if there is one
    measured: NotRequired[int]
    measured_on: NotRequired[str]  # "gold" or "held_out"
    publish_seconds: NotRequired[float]
    seconds: float
    summary: str


class RollbackReport(TypedDict):
    undone: list[Row]
    behind: bool  # the restored state has changes that wait for a retrain
    summary: str


class Pending(TypedDict):
    to_learn: int
    to_forget: int
    waiting_clusters: int
    decisions: int
    taxonomy: bool
    rules: bool


class Status(TypedDict):
    documents: int  # with the unlabelled ones, and without the gold ones
    unlabelled: int
    gold: int
    unfiled: int
    categories: int
    empty_categories: int
    retired_categories: int
    rules: int
    clusters: int
    method: str | None
    behind: bool
    pending: Pending
    generation: int
    format: int
    model_only: bool
    disk_bytes: int
    settings: dict[str, Any]
    reading: dict[str, Any]  # the remembered reading options
    max_change: float
    runs: list[Row]


class ExportReport(TypedDict):
    files: list[str]  # those that `ingest` takes one by one, or the model-only store
    disk_bytes: NotRequired[int]  # of a model-only store
    summary: str


class Evaluation(TypedDict, total=False):
    """docs/measures.md defines each figure."""

    model: int
    documents: int
    known: int
    no_category: int
    unknown_labels: int
    accuracy: float
    recall_at_5: float
    macro_f1: float
    macro_precision: float
    macro_recall: float
    micro_f1: float
    micro_precision: float
    micro_recall: float
    hierarchical_f1: float
    hierarchical_precision: float
    hierarchical_recall: float
    tree_error: float
    precision_at_1: float
    precision_at_3: float
    precision_at_5: float
    ndcg_at_1: float
    ndcg_at_3: float
    ndcg_at_5: float
    f1_at_5: float
    calibration_error: float
    lost: float
    target_precision: float
    precision: float | None
    coverage: float | None
    precision_with_backoff: float | None
    coverage_with_backoff: float | None
    intervals: dict[str, list[float]]
    by_familiarity: list[Row]
    by_branch: list[Row]
    by_level: list[Row]
    by_size: list[Row]
    by_category: list[Row]
    rules: int
    by_rule: list[Row]
