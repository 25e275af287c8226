"""Locate articles that are already in memory."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from mainloc_core import schema
from mainloc_core.archive.articles import Texts
from mainloc_core.archive.cells import cell_text, unwrapped
from mainloc_core.archive.columns import SAMPLE_RECORDS, ColumnChoice, keys_in, named_column
from mainloc_core.archive.dates import read_date, year_of
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.formats.json_records import flattened
from mainloc_core.archive.options import NO_COLUMN, ReadOptions
from mainloc_core.archive.records import BadArticleError, Fields, NotNewsError
from mainloc_core.errors import UnreadableFileError, UsageError
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.folder import META, SHIPPED_NAMES, model_location
from mainloc_core.model.locator import Locator, shared_locator
from mainloc_core.storage import Location, canonical, filesystem

GivenArticle = str | Mapping[str, Any]
Cells = tuple[Any, ...]  # the arguments of `Texts.add`
_ADDED = {*schema.ANSWER.names, schema.CANDIDATES.name, schema.MENTIONS.name, "model", "error"}
_SLICE = 1000


def locate(
    articles: pd.DataFrame | pa.Table | GivenArticle | Iterable[GivenArticle],
    *,
    model: Location = "default",
    device: str = "auto",
    aliases: Location | None = None,
    outlets: Location | None = None,
    home: str | None = None,
    read_below: float | None = None,
    candidates: int = 0,
    mentions: bool = False,
    title_column: str | None = None,
    body_column: str | list[str] | None = None,
    outlet_column: str | None = None,
    date_column: str | None = None,
) -> pd.DataFrame:
    """Say where each article is about, in a row with the same answer columns as `extract` writes.

    `articles` is a table (pandas, Polars, Arrow or DuckDB), one text or dict, or many of them. A
    text is taken as a body. The result has the index of a pandas input, so it can be joined back.
    """
    options = ReadOptions.for_text(title_column, body_column, outlet_column, date_column)
    cells = _cells_of_all(_articles_in(articles), options)
    choice = _current_choice(model, device, aliases, outlets, home, read_below)
    answers = answer_all(shared_locator(choice), cells, candidates, mentions)
    frame = answers.to_pandas(use_threads=False)
    return (
        frame.set_axis(articles.index) if isinstance(articles, pd.DataFrame | pd.Series) else frame
    )


def answer_all(
    locator: Locator, articles: Iterable[Cells], candidates: int = 0, mentions: bool = False
) -> pa.Table:
    """A row for every article. One with no text is about nowhere."""
    if candidates < 0:
        raise UsageError(f"candidates is {candidates}; give 0 or more")
    tables = [locator.answer(texts, candidates, mentions) for texts in text_batches(articles)]
    if not tables:
        return answer_all(locator, [("", "", None)], candidates, mentions).slice(0, 0)
    return pa.concat_tables(tables)


def text_batches(articles: Iterable[Cells]) -> Iterator[Texts]:
    texts = Texts()
    for position, cells in enumerate(articles):
        try:
            texts.add(*cells, may_be_empty=True)  # type: ignore[misc]
        except BadArticleError as error:
            raise UsageError(f"the article at position {position}: {error}") from error
        if texts.is_full:
            yield texts
            texts = Texts()
    if len(texts):
        yield texts


def answered_records(
    locator: Locator,
    articles: Sequence[GivenArticle],
    options: ReadOptions,
    candidates: int,
    mentions: bool,
) -> Iterator[dict[str, Any]]:
    """Each record with its answer, or with the reason why it has none. A text is a `body`."""
    records = [_fields(article) for article in articles if isinstance(article, Mapping)]
    keys = keys_in(records)
    for role, name in options.named_columns.items():
        if records and role != "outlet" and name != NO_COLUMN and not named_column(keys, name):
            raise UsageError(f"there is no column {name} for {role}_column among {', '.join(keys)}")
    choice, doubt = ColumnChoice(), ""
    try:
        choice = _choice_of_columns(records, options)
    except UsageError as error:
        doubt = "" if isinstance(error.__cause__, NotNewsError) else str(error)
    texts, sound = Texts(), []
    for article in articles:
        fields = article if isinstance(article, Mapping) else {"body": article}
        own = {f"input_{key}" if key in _ADDED else key: value for key, value in fields.items()}
        try:
            if doubt and isinstance(article, Mapping):
                raise BadArticleError(doubt)
            texts.add(*_cells(article, choice, options))
            sound.append(own)
        except BadArticleError as error:
            yield {**own, "error": str(error)}
    answers = locator.answer(texts, candidates, mentions).to_pylist() if sound else []
    for own, answer in zip(sound, answers, strict=True):
        yield {**own, **answer, "error": None}


def _articles_in(given: Any) -> Iterator[Any]:
    """Texts and records. A table is taken slice by slice, so its text is never copied whole."""
    if isinstance(given, Mapping) and _holds_columns(given):
        raise UsageError("a dict is one article; for a dict of columns, give pd.DataFrame(...)")
    if isinstance(given, str | Mapping):
        yield given
    elif isinstance(given, pd.DataFrame):
        names = list(given.columns)
        for start in range(0, len(given), _SLICE):
            rows = given.iloc[start : start + _SLICE].to_numpy(dtype=object).tolist()
            yield from (dict(zip(names, row, strict=True)) for row in rows)
    elif hasattr(given, "__arrow_c_stream__") and not isinstance(given, pd.Series):
        for chunk in pa.chunked_array(given).chunks:
            for start in range(0, len(chunk), _SLICE):
                yield from chunk.slice(start, _SLICE).to_pylist()
    elif hasattr(given, "collect"):
        raise UsageError("a lazy table has no rows yet; give its .collect()")
    else:
        yield from given.to_pylist() if isinstance(given, pa.Array) else given


def _holds_columns(fields: Mapping[str, Any]) -> bool:
    """One article may hold its body as a list of paragraphs, but has only one title."""
    lengths = {len(value) if isinstance(value, list) else 0 for value in fields.values()}
    return len(fields) > 1 and len(lengths) == 1 and max(lengths) > 1


def _cells_of_all(articles: Iterator[Any], options: ReadOptions) -> Iterator[Cells]:
    first = list(islice(articles, SAMPLE_RECORDS))
    sample = [_fields(article) for article in first if isinstance(article, Mapping)]
    choice = _choice_of_columns(sample, options)
    for position, article in enumerate(chain(first, articles)):
        try:
            yield _cells(article, choice, options)
        except BadArticleError as error:
            raise UsageError(f"the article at position {position}: {error}") from error


def _choice_of_columns(sample: Sequence[Fields], options: ReadOptions) -> ColumnChoice:
    try:
        return ColumnChoice.of(sample, options) if sample else ColumnChoice()
    except UnreadableFileError as error:
        if not options.date_column:  # only its year is used, so doubt about it stops nothing
            return _choice_of_columns(sample, replace(options, date_column=NO_COLUMN))
        raise UsageError(re.sub(r"--(\w+)-column", r"\1_column", str(error))) from error


def _cells(article: object, choice: ColumnChoice, options: ReadOptions) -> Cells:
    if not isinstance(article, Mapping):
        return None, _present(article)
    fields = _fields(article)
    columns = choice.columns(tuple(fields), options)
    title, outlet, url = (
        fields.get(key or "") for key in (columns.title, columns.outlet, columns.url)
    )
    date = unwrapped(choice.date_of(fields, columns))
    year = year_of(read_date(date)) if date else 0
    link = None if options.outlet_column else cell_text(unwrapped(url))
    return title, choice.body_of(fields, columns, options), outlet, year, link


def _fields(record: Mapping[Any, Any]) -> Fields:
    return flattened({str(key): _present(value) for key, value in record.items()})


def _present(value: Any) -> Any:
    """Plain Python values, with None for each of pandas' kinds of missing."""
    if isinstance(value, str):
        return value
    if pd.api.types.is_scalar(value):
        return None if pd.isna(value) else value
    return value.tolist() if hasattr(value, "tolist") else value


def _current_choice(
    model: Location,
    device: str,
    aliases: Location | None,
    outlets: Location | None,
    home: str | None,
    read_below: float | None,
) -> ModelChoice:
    """A notebook that edits its alias file or retrains its model gets the new one."""
    location = model_location(model)
    files = tuple(canonical(path) if path else None for path in (aliases, outlets))
    watched = [*files, None if location in SHIPPED_NAMES else f"{location}/{META}"]
    stamps = tuple(look_at(path) for path in watched if path and filesystem(path).exists(path))
    return _choice(location, device, (*files, home), read_below, stamps)


@lru_cache(maxsize=16)
def _choice(
    model: str, device: str, own: tuple[str | None, ...], read_below: float | None, stamps: object
) -> ModelChoice:
    return ModelChoice.of(model, device, OwnNames.read(*own), read_below)
