"""Locate the articles of a user's own pipeline."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from mainloc_core.archive.options import ReadOptions
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.model.choice import ModelChoice
from mainloc_core.storage import Location

_BATCH_ARTICLES = 250


class LocateArticles(beam.PTransform):
    """From dicts, Beam rows or texts to dicts with their fields, the answer columns and `error`.

    An article that cannot be read has only its own fields and the reason in `error`. A field
    with the name of an answer column is kept under that name with `input_` before it. A named
    column that a whole batch lacks is a mistake in the pipeline, and fails it. Beam's
    metrics count the `articles`, and the `errors` among them, in the namespace `mainloc`.
    """

    def __init__(
        self,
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
    ) -> None:
        super().__init__()
        if candidates < 0:
            raise UsageError(f"candidates is {candidates}; give 0 or more")
        choice = ModelChoice.of(model, device, OwnNames.read(aliases, outlets, home), read_below)
        choice.fetch()
        options = ReadOptions.for_text(title_column, body_column, outlet_column, date_column)
        self._locate = _LocateBatch(choice, options, candidates, mentions)

    def expand(self, articles: beam.PCollection) -> beam.PCollection:
        return (
            articles
            | "Batch" >> beam.BatchElements(_BATCH_ARTICLES, _BATCH_ARTICLES)
            | "Locate" >> beam.ParDo(self._locate)
        )


class _LocateBatch(beam.DoFn):
    def __init__(
        self, model: ModelChoice, options: ReadOptions, candidates: int, mentions: bool
    ) -> None:
        self._model, self._settings = model, (options, candidates, mentions)

    def setup(self) -> None:
        from mainloc_core.model.locator import shared_locator

        self._locator = shared_locator(self._model)

    def process(self, batch: list[Any]) -> Iterator[dict[str, Any]]:
        from mainloc_core.api import answered_records

        articles = [row._asdict() if hasattr(row, "_asdict") else row for row in batch]
        records = list(answered_records(self._locator, articles, *self._settings))
        Metrics.counter("mainloc", "articles").inc(len(records))
        Metrics.counter("mainloc", "errors").inc(sum(bool(record["error"]) for record in records))
        yield from records
