"""Locate articles that are already in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
import pyarrow as pa

from mainloc_core import schema
from mainloc_core.archive.articles import BadArticleError, Texts
from mainloc_core.archive.batches import text_batches
from mainloc_core.archive.cells import any_text, unwrapped
from mainloc_core.archive.column_names import named_column
from mainloc_core.archive.columns import SAMPLE_RECORDS, Columns, check_columns, text_of_record
from mainloc_core.archive.dates import read_date, year_of
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.options import ROLES, ReadOptions
from mainloc_core.errors import UnreadableFileError, UsageError
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.folder import META, SHIPPED_NAMES, model_location
from mainloc_core.model.locator import Locator, shared_locator
from mainloc_core.storage import Location, canonical, filesystem

Article = str | Mapping[str, Any]
Cells = tuple[Any, ...]  # an article's title, body and outlet as they were given, and its year
_ADDED = {*schema.ANSWER.names, schema.CANDIDATES.name, schema.MENTIONS.name, "model", "error"}
_FRAME_SLICE = 1000


def locate(
    articles: pd.DataFrame | Article | Iterable[Article],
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

    `articles` is a DataFrame, one text or dict, or many of them. A text is taken as a body. The
    result has the index of a DataFrame or Series, so it can be joined back.
    """
    options = ReadOptions.for_text(title_column, body_column, outlet_column, date_column)
    if isinstance(articles, pd.DataFrame):
        cells = _cells_of_frame(articles, options)
    else:
        cells = _cells_of_list(articles, options)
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


def answered_records(
    locator: Locator,
    articles: Sequence[Article],
    options: ReadOptions,
    candidates: int,
    mentions: bool,
) -> Iterator[dict[str, Any]]:
    """Each record with its answer, or with the reason why it has none. A text is a `body`."""
    records = [article for article in articles if isinstance(article, Mapping)]
    keys = tuple({str(key): None for record in records for key in record})
    for role, name in options.named_columns.items():
        if records and role not in ("outlet", "date") and not named_column(keys, name):
            raise UsageError(f"there is no column {name} for {role}_column among {', '.join(keys)}")
    texts, sound = Texts(), []
    for article in articles:
        fields = article if isinstance(article, Mapping) else {"body": article}
        own = {f"input_{key}" if key in _ADDED else key: value for key, value in fields.items()}
        try:
            texts.add(*_cells(article, options))
            sound.append(own)
        except BadArticleError as error:
            yield {**own, "error": str(error)}
    answers = locator.answer(texts, candidates, mentions).to_pylist() if sound else []
    for own, answer in zip(sound, answers, strict=True):
        yield {**own, **answer, "error": None}


def _cells_of_list(articles: Article | Iterable[Article], options: ReadOptions) -> Iterator[Cells]:
    if isinstance(articles, Mapping) and _holds_columns(articles):
        raise UsageError("a dict is one article; for a dict of columns, give pd.DataFrame(...)")
    listed = [articles] if isinstance(articles, str | Mapping) else list(articles)
    if sample := [fields for fields in listed[:SAMPLE_RECORDS] if isinstance(fields, Mapping)]:
        _checked_columns(sample, options)
    for position, article in enumerate(listed):
        try:
            yield _cells(article, options)
        except BadArticleError as error:
            raise UsageError(f"the article at position {position}: {error}") from error


def _holds_columns(fields: Mapping[str, Any]) -> bool:
    """One article may hold its body as a list of paragraphs, but has only one title."""
    lengths = {len(value) if isinstance(value, list) else 0 for value in fields.values()}
    return len(fields) > 1 and len(lengths) == 1 and max(lengths) > 1


def _cells(article: object, options: ReadOptions) -> Cells:
    if not isinstance(article, Mapping):
        return None, _present(article), None, 0
    *cells, date = text_of_record({key: _present(value) for key, value in article.items()}, options)
    return *cells, _year(date)


def _year(date: object) -> int:
    return year_of(read_date(unwrapped(date))) if date else 0


def _cells_of_frame(frame: pd.DataFrame, options: ReadOptions) -> Iterator[Cells]:
    """Slice by slice, so that a large frame's text is never copied whole."""
    names = list(map(str, frame.columns))
    rows = frame.iloc[:SAMPLE_RECORDS].to_numpy(dtype=object).tolist()
    if not rows:
        return
    columns = _checked_columns([dict(zip(names, row, strict=True)) for row in rows], options)
    several = [named_column(names, name) for name in options.body_columns]
    for start in range(0, len(frame), _FRAME_SLICE):
        some = frame.iloc[start : start + _FRAME_SLICE]
        titles, bodies, outlets, dates, *parts = (
            map(_present, some.iloc[:, names.index(name)].tolist()) if name else [None] * len(some)
            for name in (columns.title, columns.body, columns.outlet, columns.date, *several)
        )
        if len(parts) > 1:
            bodies = [
                "\n".join(filter(None, map(any_text, row))) for row in zip(*parts, strict=True)
            ]
        yield from zip(titles, bodies, outlets, map(_year, dates), strict=True)


def _checked_columns(sample: Sequence[Mapping[str, Any]], options: ReadOptions) -> Columns:
    plain = [{str(key): _present(value) for key, value in fields.items()} for fields in sample]
    try:
        return check_columns(plain, options)
    except UnreadableFileError as error:
        message = str(error)
        for role in ROLES:
            message = message.replace(f"--{role}-column", f"{role}_column")
        raise UsageError(message) from error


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
