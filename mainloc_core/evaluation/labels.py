"""Read labelled articles from any format that the archive readers know."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from mainloc_core.analysis.corrections import OTHER_BOUNDARIES, is_a_note, sheet_columns, sheet_row
from mainloc_core.analysis.headers import BOUNDARIES, EXPORTED_PLACE, STRATUM_SIZE
from mainloc_core.analysis.place_cells import PLACE_COLUMNS
from mainloc_core.archive.articles import Texts, article_id
from mainloc_core.archive.batches import read_articles, read_fields
from mainloc_core.archive.cells import cell_text, unwrapped
from mainloc_core.archive.columns import SAMPLE_RECORDS, ColumnChoice, named_column
from mainloc_core.archive.dates import read_date, year_of
from mainloc_core.archive.discovery import find_files
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Fields
from mainloc_core.errors import UnreadableFileError, UsageError
from mainloc_core.evaluation.checks import Check, require_a_check
from mainloc_core.gazetteer.aliases import place_named

_ANSWERS = ("answers", "answer")
_HELP = "give the column answers, or the columns province, city and county"


class Answer(NamedTuple):
    place: int
    confidence: float
    also: tuple[int, ...] = ()


class Labelled(NamedTuple):
    """Any of the `answers` is right; the first is the best.

    `subjects` lists every place of an article that reports on several. It is empty for an article
    about one place, and None where the labels do not say. `check` is for a row of an exported
    sheet, which on another year's boundaries has no `answers`. `year` is that of publication, or 0.
    """

    id: str
    title: str
    body: str
    answers: tuple[int, ...]
    outlet: str | None = None
    subjects: tuple[int, ...] | None = None
    check: Check | None = None
    year: int = 0


def read_labelled(
    inputs: Sequence[str], options: ReadOptions, needs_text: bool = True, as_exported: bool = False
) -> list[Labelled]:
    """Stops at the first bad row, because a score over some of the labels would mislead.

    Of an exported sheet it gives the checked rows. `as_exported` is for scoring the sheet itself.
    """
    articles: list[Labelled] = []
    for file in find_files(inputs, any_extension=options.format is not None).files.values():
        try:
            rows = [each for each in read_fields(file, options) if not is_a_note(_cells(each[1]))]
            choice = ColumnChoice()
            if rows and needs_text and not _is_exported(rows[0][1]):
                sample = [_without_labels(fields) for _, fields in rows[:SAMPLE_RECORDS]]
                choice = ColumnChoice.of(sample, options)
            first = _cells(rows[0][1]) if rows else {}
            if BOUNDARIES in first and not (as_exported and EXPORTED_PLACE in first):
                raise ValueError(OTHER_BOUNDARIES)
            found = [_labelled(*each, choice, options, needs_text) for each in rows]
            require_a_check([each.check for each in found if each.check], as_exported)
            articles += (each for each in found if not each.check or each.check.was_seen)
        except (UnreadableFileError, ValueError) as error:
            raise UsageError(f"{file.path}: {error}") from error
    if not articles:
        raise UsageError(f"there are no labelled articles in {', '.join(inputs)}")
    strata = {each.check.stratum for each in articles if each.check and each.check.stratum}
    kinds = {is_placed for is_placed, _ in strata}
    if as_exported and len(strata) > len(kinds):  # one kind of row has two sizes
        raise UsageError(
            "these samples were drawn from different rows, which may overlap; evaluate each alone"
        )
    return _each_check_once(articles)


def read_unlabelled(inputs: Sequence[str], options: ReadOptions) -> Iterator[Labelled]:
    """Articles with no answers. Bad records are passed over."""
    for batch in read_articles(inputs, options):
        texts, outlets, years = batch.texts.given, batch.texts.outlets, batch.texts.years
        for n, row in enumerate(batch.rows):
            yield Labelled(row.id, texts[2 * n], texts[2 * n + 1], (), outlets[n], year=years[n])


def _each_check_once(articles: list[Labelled]) -> list[Labelled]:
    """A row that two copies of a sheet share is one observation, or the intervals would shrink."""
    distinct: dict[object, Labelled] = {}
    for n, article in enumerate(articles):
        check = article.check
        key = (article.id, article.title, check.source) if check and check.stratum else n
        first = distinct.setdefault(key, article).check
        if check and first and (first.place, first.is_on_topic) != (check.place, check.is_on_topic):
            raise UsageError(f"{article.id} is checked twice, with different results; keep one")
    return list(distinct.values())


def _without_labels(fields: Fields) -> Fields:
    """Beside short headlines a label may be the longest text, and must not be read as the body."""
    keys = tuple(fields)
    labels = [named_column(keys, name) for name in (*_ANSWERS, "subjects")]
    labels += [_sheet_columns(keys).get(name) for name in PLACE_COLUMNS]
    return {key: None if key in labels else value for key, value in fields.items()}


def _labelled(
    row: int, fields: Fields, choice: ColumnChoice, options: ReadOptions, needs_text: bool
) -> Labelled:
    texts, columns = Texts(), choice.columns(tuple(fields), options)
    id_, title, body, outlet, date = (
        fields.get(key) if key else None
        for key in (columns.id, columns.title, columns.body, columns.outlet, columns.date)
    )
    year = year_of(read_date(unwrapped(date))) if date else 0
    answers: tuple[int, ...]
    try:
        if len(options.body_columns) > 1:
            body = choice.body_of(fields, columns, options)
        if _is_exported(fields):
            mended = sheet_row(cells := _cells(fields))
            texts.add(mended.title, body, outlet, may_be_empty=True)
            answers = () if BOUNDARIES in cells else (mended.place.number,)
            # A person may add a row of their own to a sheet, but a sample can have no such row.
            is_added = not mended.exported and cells.keys().isdisjoint((BOUNDARIES, STRATUM_SIZE))
            id_, check = mended.id, None if is_added else Check.of(mended, cells)
        else:
            id_ = cell_text(id_)
            digest = texts.add(title, body, outlet, may_be_empty=bool(id_) and not needs_text)
            id_, answers, check = article_id(id_, digest), _answers(fields), None
        subjects = _listed_places(fields["subjects"]) if "subjects" in fields else None
    except ValueError as error:
        raise UnreadableFileError(f"row {row}: {error}") from error
    title, body = texts.given
    return Labelled(id_, title, body, answers, texts.outlets[0], subjects, check, year)


def _answers(fields: Fields) -> tuple[int, ...]:
    keys = tuple(fields)
    if key := next(filter(None, (named_column(keys, name) for name in _ANSWERS)), None):
        if not (answers := _listed_places(fields[key])):
            raise ValueError("it has no answer; write - for nowhere")
        return answers
    if not any(name in _sheet_columns(keys) for name in PLACE_COLUMNS):
        raise ValueError(f"it has no label; {_HELP}")
    return (sheet_row(_cells(fields)).place.number,)


_sheet_columns = lru_cache(maxsize=64)(sheet_columns)


def _is_exported(fields: Fields) -> bool:
    return EXPORTED_PLACE in _sheet_columns(tuple(fields))


def _cells(fields: Fields) -> dict[str, str]:
    columns = _sheet_columns(tuple(fields)).items()
    return {name: (cell_text(fields[key]) or "").strip() for name, key in columns}


def _listed_places(cell: object) -> tuple[int, ...]:
    listed = cell if isinstance(cell, list) else re.findall(r"[^\s|;；]+", cell_text(cell) or "")
    return tuple(place_named(str(name)) for name in listed)
