"""Keep the categories' names by language, so that a file in one language leaves the others alone.

Most files do not say which language they are in, so a file is recognised by the names that it
shares with the store. docs/files.md gives the rules.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.cells import shown
from cosimdb.readers.reading import Reading
from cosimdb.records import UNDETERMINED, Category, Wording
from cosimdb.store.taxonomy_edit import TaxonomyEdit

HIERARCHY_LANGUAGE = f"{UNDETERMINED}-x-hierarchy"
"""The language of a hierarchy's names, where a file of names that came with it has other ones."""
FEW_NAMES = 10
"""More names than this are no coincidence, in a taxonomy of any size."""
FEWEST_TRANSLATED = 3
"""A file that changes fewer names than this renames, even if the taxonomy has no others."""


class _Text(NamedTuple):
    """What is said of one category in one language. In a file, None leaves a part as it is."""

    name: str | None = None
    synonyms: tuple[str, ...] | None = None
    description: str | None = None


Texts = dict[str, _Text]
"""The texts of one file or of one language, by the ids of their categories."""


class _File(NamedTuple):
    name: str
    texts: Texts
    language: str | None  # if the file itself says which


class _Comparison(NamedTuple):
    """How a file's texts compare with those that are known in one language."""

    same: int
    different: int
    renamed: list[str]  # the ids, among the different ones, that get another name
    known: int  # how many categories have texts in that language

    @property
    def agrees(self) -> bool:
        return self.same > self.different

    @property
    def is_same_language(self) -> bool:
        return self.agrees and self._is_many(self.same)

    @property
    def looks_translated(self) -> bool:
        renamed = len(self.renamed)
        return renamed > self.same and renamed >= FEWEST_TRANSLATED and self._is_many(renamed)

    def _is_many(self, count: int) -> bool:
        return count > min(FEW_NAMES, self.known / 2)


class LanguageEdit:
    """Sorts the texts of taxonomy files into languages, and chooses the language that is shown.

    `chosen` is this call's --language, and `remembered` is an earlier call's.
    """

    def __init__(self, edit: TaxonomyEdit, chosen: str | None, remembered: str | None) -> None:
        self._edit = edit
        self._chosen = _tag(chosen)
        self._wanted = self._chosen or _tag(remembered)
        self._texts: dict[str, Texts] = {}  # by language
        self._shown_before: str | None = None
        self.notes: list[str] = []  # for the user, on what has become of the names
        self._add_wordings(list(edit.taxonomy))

    def languages(self) -> list[str]:
        """Return the languages, in the order in which a category's name is sought in them."""
        languages = sorted(self._texts, key=_fallback_order)
        first = _nearest(self._wanted, languages) or self._shown_before
        return sorted(languages, key=lambda language: language != first)

    def has_chosen(self) -> bool:
        """Return whether there are texts in the chosen language, in any region."""
        return _nearest(self._chosen, self.languages()) is not None

    def merged(
        self, readings: Sequence[Reading], force: bool, revised: Collection[str] = ()
    ) -> list[Category]:
        """Return the files' categories, and the stored ones whose texts change, in all languages.

        Unless `force`, raise if a file would put what looks like a translation in the place of the
        stored names. The categories that a crosswalk has `revised` are expected to get new ones.
        """
        files = []
        for reading in readings:
            in_use = [category for category in reading.categories if not category.retired]
            if any(category.wordings for category in in_use):  # an export
                self._add_wordings(in_use)
            elif texts := _texts_of(in_use):
                files.append(_File(reading.file, texts, _tag(reading.language)))

        placed = self._with_languages(files)
        if not force:
            for file, language in placed:
                self._check_not_translated(file, language, revised)
        new_texts: dict[str, Texts] = {}
        for file, language in placed:
            new_texts[language] = _overlaid(new_texts.get(language, {}), file.texts)
        for language, texts in new_texts.items():
            self._note_changes(language, texts)
            self._texts[language] = _overlaid(self._texts.get(language, {}), texts)

        languages = self.languages()
        given = [category for reading in readings for category in reading.categories]
        categories = [self._worded(category, languages) for category in given]
        given_ids = {category.id for category in given}
        for stored in self._edit.taxonomy:
            if stored.id not in given_ids and self._worded(stored, languages) != stored:
                categories.append(self._worded(Category(stored.id), languages))
        return categories

    def in_shown_language(self, added: Iterable[Category]) -> list[Category]:
        """Return the categories that were made for labels, named in the language that is shown."""
        language = next(iter(self.languages()), UNDETERMINED)
        return [
            category.worded([Wording(language, category.name)]) if category.name else category
            for category in added
        ]

    def _add_wordings(self, categories: Sequence[Category]) -> None:
        """Take in categories that know their languages: the stored ones, or an export's."""
        for category in categories:
            for language, *text in category.by_language:
                self._texts.setdefault(language, {})[category.id] = _Text._make(text)
        self._shown_before = self._shown_before or _shown_language(categories, self._texts)

    def _worded(self, category: Category, languages: Sequence[str]) -> Category:
        wordings = []
        for language in languages:
            if text := self._texts[language].get(category.id):
                wordings.append(Wording(language, text.name, text.synonyms or (), text.description))
        return category.worded(wordings) if wordings and not category.retired else category

    def _with_languages(self, files: Sequence[_File]) -> list[tuple[_File, str]]:
        """Return each file with its language. Two files are a hierarchy, and names for it."""
        if len(files) < 2:
            return [(file, self._language_of(file)) for file in files]
        hierarchy, names = files
        if not _differ_in_language(hierarchy, names):
            texts = _overlaid(hierarchy.texts, names.texts)
            both = _File(names.name, texts, names.language or hierarchy.language)
            return [(both, self._language_of(both))]
        names_language = self._language_of(names)
        hierarchy_language = hierarchy.language or self._recognised(hierarchy) or HIERARCHY_LANGUAGE
        return [(hierarchy, hierarchy_language), (names, names_language)]

    def _language_of(self, file: _File) -> str:
        """Return the language of a file's texts. Raise if it may be any of several."""
        recognised = self._recognised(file)
        if stated := file.language or self._chosen:
            comparison = self._compare(file.texts, stated)
            if recognised and not file.language and comparison.different > comparison.same:
                return recognised  # --language then only chooses what is shown
            if recognised and stated not in self._texts and _differ_by_region(stated, recognised):
                return recognised
            self._name_language(stated, file)
            return stated
        if recognised:
            return recognised
        languages = [language for language in self.languages() if language != HIERARCHY_LANGUAGE]
        if len(languages) > 1:
            raise InputError(
                f"the store has names in {described(languages)}, and it cannot be told which "
                "language this file is in. Name it with --language.",
                file.name,
            )
        return languages[0] if languages else UNDETERMINED

    def _recognised(self, file: _File) -> str | None:
        """Return the language with which a file agrees best, unless that is in doubt."""
        agreeing = {}
        for language in self.languages():
            comparison = self._compare(file.texts, language)
            if comparison.agrees:
                agreeing[language] = comparison
        most = max((comparison.same for comparison in agreeing.values()), default=0)
        best = [language for language in agreeing if agreeing[language].same == most]
        if len(best) > 1:  # a guess is then safe only where it replaces nothing
            best = [language for language in best if not agreeing[language].different]
        return best[0] if best else None

    def _name_language(self, language: str, file: _File) -> None:
        """Give a file's language to the stored texts that had none, if they are the file's own."""
        for unnamed in (UNDETERMINED, HIERARCHY_LANGUAGE):
            is_own = self._compare(file.texts, unnamed).is_same_language
            if is_own and not language.startswith(UNDETERMINED):
                named = {
                    id: text._replace(synonyms=text.synonyms or None)
                    for id, text in self._texts.get(language, {}).items()
                }
                self._texts[language] = _overlaid(self._texts.pop(unnamed), named)
                self._edit.relabel_retired(unnamed, language)
                if self._shown_before == unnamed:
                    self._shown_before = language

    def _compare(self, texts: Texts, language: str) -> _Comparison:
        return _compare(texts, self._texts.get(language, {}))

    def _check_not_translated(self, file: _File, language: str, revised: Collection[str]) -> None:
        texts = {id: text for id, text in file.texts.items() if id not in revised}
        comparison = self._compare(texts, language)
        if not comparison.looks_translated:
            return
        held = "" if language == UNDETERMINED else f" in {language!r}"
        id = comparison.renamed[0]
        raise InputError(
            f"it would replace {len(comparison.renamed):,} names{held}, such as "
            f"{shown(self._texts[language][id].name)} by {shown(texts[id].name)}. If the file is "
            "in another language, give --language with its tag, such as de or fr, and both are "
            "kept. If the categories are renamed, give --force.",
            file.name,
        )

    def _note_changes(self, language: str, texts: Texts) -> None:
        if renamed := self._compare(texts, language).renamed:
            old_name = self._texts[language][renamed[0]].name
            new_name = texts[renamed[0]].name
            self.notes.append(
                f"Renamed: {len(renamed):,}, such as {shown(old_name)} to {shown(new_name)}."
            )
        others = [other for other in self.languages() if other != HIERARCHY_LANGUAGE]
        if others and language not in (*others, HIERARCHY_LANGUAGE):
            self.notes.append(
                f"The names in {language!r} are added to those in {described(others)}. "
                "--language chooses which are shown."
            )


def described(languages: Iterable[str]) -> str:
    """Return languages as a message lists them.

    >>> described(["de", "und"])
    "'de' and 'und' (those that came with no language)"
    """
    note = " (those that came with no language)"
    return " and ".join(repr(tag) + (note if tag == UNDETERMINED else "") for tag in languages)


def _tag(language: str | None) -> str | None:
    return language.strip().lower().replace("_", "-") if language else None


def _nearest(wanted: str | None, languages: Sequence[str]) -> str | None:
    """Return the wanted language if it is among these, or else the same one in another region."""
    if wanted is None or wanted in languages:
        return wanted
    primary = wanted.partition("-")[0]
    return next((tag for tag in languages if tag.partition("-")[0] == primary), None)


def _differ_by_region(tag: str, other: str) -> bool:
    """Return whether one tag only adds a region to the other, as en-us does to en."""
    return tag.startswith(f"{other}-") or other.startswith(f"{tag}-")


def _fallback_order(language: str) -> tuple[bool, bool, bool, str]:
    """Put first the names that came with no language, and then the English ones."""
    return language == HIERARCHY_LANGUAGE, language != UNDETERMINED, language != "en", language


def _shown_language(categories: Iterable[Category], languages: Iterable[str]) -> str | None:
    """Return the language that these categories show, which is the one that never comes second."""
    first: set[str] = set()
    later: set[str] = set()
    for category in categories:
        if len(category.wordings) > 1:
            first.add(category.wordings[0].language)
            later.update(wording.language for wording in category.wordings[1:])
    return min(first - later or languages, key=_fallback_order, default=None)


def _texts_of(categories: Iterable[Category]) -> Texts:
    """Return the texts of those categories that have any. A later record updates an earlier."""
    texts: Texts = {}
    for category in categories:
        text = _Text(category.name, category.synonyms, category.description)
        if text != _Text():
            texts[category.id] = _updated(texts.get(category.id), text)
    return texts


def _overlaid(old: Texts, new: Texts) -> Texts:
    return old | {id: _updated(old.get(id), text) for id, text in new.items()}


def _updated(old: _Text | None, new: _Text) -> _Text:
    if old is None or old == new:
        return new
    return _Text(
        old.name if new.name is None else new.name,
        old.synonyms if new.synonyms is None else new.synonyms,
        old.description if new.description is None else new.description,
    )


def _differ_in_language(hierarchy: _File, names: _File) -> bool:
    if hierarchy.language and names.language:
        return hierarchy.language != names.language
    return _compare(names.texts, hierarchy.texts).looks_translated


def _compare(texts: Texts, known: Texts) -> _Comparison:
    """Compare texts by their names in any letter case, or else by the parts that both have."""
    same = 0
    different = 0
    renamed = []
    for id, new in texts.items():
        old = known.get(id)
        if old is None:
            continue
        if old.name and new.name:
            matches = [old.name.casefold() == new.name.casefold()]
            if not all(matches):
                renamed.append(id)
        else:
            matches = [was == now for was, now in zip(old, new, strict=True) if was and now]
        if matches:
            same += any(matches)
            different += not any(matches)
    return _Comparison(same, different, renamed, len(known))
