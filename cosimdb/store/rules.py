"""Change a draft's rules: replace them by a file's, or move them with a revision."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import fatal_at
from cosimdb.readers.cells import shown
from cosimdb.readers.columns import column_key
from cosimdb.readers.resolver import Resolver
from cosimdb.readers.rules import RuleRow, rule_value
from cosimdb.records import Rule
from cosimdb.reports import RevisedRules
from cosimdb.store.tables import read_retired, read_rules, read_taxonomy, write_rules
from cosimdb.store.transaction import Draft
from cosimdb.taxonomy import Crosswalk, Taxonomy

RULES_NAMED = 3
"""A summary names so many of the rules that a revision has changed in one way."""


class Replacement(NamedTuple):
    """How a file's rules differ from those that the store had."""

    added: int = 0
    removed: int = 0
    changed: bool = False  # if only in their order
    total: int = 0

    def summary(self) -> str:
        """Return a sentence for the report.

        >>> Replacement(added=1200, removed=2, changed=True, total=1300).summary()
        'Rules: 1,200 added, 2 removed.'
        """
        if not self.changed:
            return "Rules: none changed."
        if not self.total:
            return f"Rules: all {self.removed:,} removed, since the input has none."
        counts = {"added": self.added, "removed": self.removed}
        changes = [f"{count:,} {change}" for change, count in counts.items() if count]
        return f"Rules: {', '.join(changes) or 'put in another order'}."


class Revision(NamedTuple):
    """The rules that a revision could not take along unchanged, by the names that they had."""

    removed: Sequence[str] = ()
    widened: Sequence[str] = ()  # they now cover a category that they did not
    narrowed: Sequence[str] = ()  # a category that they covered has moved out from under them

    def report(self) -> RevisedRules:
        return RevisedRules(
            removed=list(self.removed), widened=list(self.widened), narrowed=list(self.narrowed)
        )

    def sentences(self) -> list[str]:
        """Return a sentence for each kind of change, which names a few of its rules."""
        subjects = (
            "Rules removed, since their category is split or retired",
            "Rules that now cover more categories",
            "Rules that now cover fewer categories",
        )
        sentences = []
        for subject, names in zip(subjects, self, strict=True):
            if names:
                more = "; ..." if len(names) > RULES_NAMED else ""
                examples = "; ".join(names[:RULES_NAMED]) + more
                sentences.append(f"{subject}: {len(names):,} ({examples}).")
        return sentences


class _Conditions(NamedTuple):
    """A rule's conditions, in a form that is equal where they hold for the same documents."""

    fingerprint: int | None  # of the text
    phrase: tuple[int, ...]  # the hashes of the words that it contains
    field: str | None
    value: str | None


def replace_rules(
    draft: Draft, rows: Sequence[RuleRow], file: str, path_separator: str | None
) -> Replacement:
    """Store a file's rules in place of the draft's. Call this once the taxonomy is saved."""
    database = draft.database
    resolver = Resolver(read_taxonomy(database), False, read_retired(database))
    ids: dict[str, str] = {}  # of each category as the file writes it
    for rule, line in rows:
        if rule.category not in ids:
            with fatal_at(file, line):
                ids[rule.category] = resolver.category_id(rule.category, path_separator)
    rules = [rule._replace(category=ids[rule.category]) for rule, _ in rows]
    lines = [row.line for row in rows]
    conditions = _conditions(rules)
    _check_words(rules, conditions, file, lines)
    _check_clashes(rules, conditions, file, lines)
    rules = _without_repeats(rules, conditions)

    stored = read_rules(database)
    if rules != stored:
        write_rules(database, draft.manifest, rules)
    return Replacement(
        added=len(set(rules).difference(stored)),
        removed=len(set(stored).difference(rules)),
        changed=rules != stored,
        total=len(rules),
    )


def revise_rules(draft: Draft, crosswalk: Crosswalk) -> Revision:
    """Put the rules into a revision's ids. Call this once the taxonomy is saved.

    A `never` or `only` rule goes to each part of a split. An `always` rule cannot choose one.
    """
    stored = read_rules(draft.database)
    if not stored:
        return Revision()
    after = read_taxonomy(draft.database)

    @cache
    def scope_change(category: str) -> _ScopeChange:
        return _scope_change(category, crosswalk, after)

    rules = []
    removed = []
    widened = []
    narrowed = []
    for rule in stored:
        targets = crosswalk.targets(rule.category)
        is_ambiguous = rule.kind == "always" and len(targets) > 1
        targets = tuple(target for target in targets if target in after)
        if is_ambiguous or not targets:
            removed.append(str(rule))
            continue
        rules += [rule._replace(category=target) for target in targets]
        if rule.kind != "always" and scope_change(rule.category).gains:
            widened.append(str(rule))
        if rule.kind != "always" and scope_change(rule.category).loses:
            narrowed.append(str(rule))
    if rules != stored:
        write_rules(draft.database, draft.manifest, _without_repeats(rules, _conditions(rules)))
    return Revision(removed, widened, narrowed)


class _ScopeChange(NamedTuple):
    gains: bool
    loses: bool


def _scope_change(category: str, crosswalk: Crosswalk, after: Taxonomy) -> _ScopeChange:
    """Return whether old categories come under a category's successors, and whether any leave."""
    old_scope = crosswalk.before.subtree([category])
    new_scope = after.subtree(id for id in crosswalk.targets(category) if id in after)
    sources = {old for new in new_scope for old in crosswalk.sources(new)}
    targets = {new for new in crosswalk.all_targets(old_scope) if new in after}
    return _ScopeChange(gains=not sources <= old_scope, loses=not targets <= new_scope)


def _word_hashes(texts: Iterable[str | None]) -> list[tuple[int, ...]]:
    """Return the hashes of each text's words, in their order."""
    from cosimdb.text.words import split  # a store without rules does not wait for numba

    words = split([text or "" for text in texts])
    hashes = words.hashes.tolist()
    return [tuple(hashes[start:end]) for start, end in pairwise(words.starts.tolist())]


def _conditions(rules: Sequence[Rule]) -> list[_Conditions]:
    from cosimdb.text.words import split

    fingerprints = split([rule.text or "" for rule in rules]).fingerprints.tolist()
    phrases = _word_hashes(rule.contains for rule in rules)
    return [
        _Conditions(
            fingerprint=fingerprint if rule.text else None,
            phrase=phrase,
            field=column_key(rule.field) if rule.field else None,
            value=rule_value(rule.value),
        )
        for rule, fingerprint, phrase in zip(rules, fingerprints, phrases, strict=True)
    ]


def _check_words(
    rules: Sequence[Rule], conditions: Sequence[_Conditions], file: str, lines: Sequence[int]
) -> None:
    """Raise for a rule whose `text` or `contains` has no word, or whose two contradict."""
    texts = _word_hashes(rule.text for rule in rules)
    phrases = [own.phrase for own in conditions]
    for rule, text, phrase, line in zip(rules, texts, phrases, lines, strict=True):
        if rule.text and not text:
            cause = f"the text {shown(rule.text)} has no word. Correct or empty it."
        elif rule.contains and not phrase:
            cause = f"{shown(rule.contains)} under 'contains' has no word. Correct or empty it."
        elif text and phrase and not _holds_phrase(text, phrase):
            cause = (
                f"the text {shown(rule.text)} does not contain {shown(rule.contains)}, so the "
                "rule could never apply. Give each of the two a row of its own."
            )
        else:
            continue
        raise InputError(cause, file, line)


def _holds_phrase(text: tuple[int, ...], phrase: tuple[int, ...]) -> bool:
    return any(text[start : start + len(phrase)] == phrase for start in range(len(text)))


def _check_clashes(
    rules: Sequence[Rule], conditions: Sequence[_Conditions], file: str, lines: Sequence[int]
) -> None:
    """Raise if two `always` rules have the same conditions and other categories."""
    first_places: dict[_Conditions, int] = {}
    clashes = []
    for place, rule in enumerate(rules):
        if rule.kind == "always":
            first = first_places.setdefault(conditions[place], place)
            if rules[first].category != rule.category:
                clashes.append((first, place))
    if clashes:
        first, second = clashes[0]
        more = f" Further such rows: {len(clashes) - 1:,}." if len(clashes) > 1 else ""
        raise InputError(
            f"the rule `{rules[second]}` contradicts `{rules[first]}` on line {lines[first]}. "
            f"Remove one, or make both `only` rules to let the model choose.{more}",
            file,
            lines[second],
        )


def _without_repeats(rules: Sequence[Rule], conditions: Sequence[_Conditions]) -> list[Rule]:
    """Return the first of each set of rules that say the same."""
    distinct: dict[tuple[str, str, _Conditions], Rule] = {}
    for rule, its_conditions in zip(rules, conditions, strict=True):
        distinct.setdefault((rule.kind, rule.category, its_conditions), rule)
    return list(distinct.values())
