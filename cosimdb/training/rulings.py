"""Take a store's rules into a retrain, and apply them to stored documents."""

import numpy as np

from cosimdb.categories import Categories
from cosimdb.model.rules import Rules, Rulings
from cosimdb.store.database import Database
from cosimdb.store.documents import read_by_key
from cosimdb.store.manifest import Manifest
from cosimdb.store.tables import read_rules
from cosimdb.training.plan import Plan


def current_rules(
    database: Database, manifest: Manifest, plan: Plan, categories: Categories
) -> Rules:
    """Return the rules for the new model. A night keeps the old ones, unless they have changed."""
    if plan.previous and not manifest.rules_changed:
        return plan.previous.rules
    return Rules.of(read_rules(database), categories)


def rule_on_stored(
    rules: Rules, categories: Categories, database: Database, keys: np.ndarray
) -> Rulings:
    """Return the rulings on the stored documents with these keys."""
    if not len(rules):
        return Rulings.none(len(keys))
    stored = read_by_key(database, keys)
    return rules.apply_to([stored[key] for key in keys.tolist()], categories)
