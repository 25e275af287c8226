"""The answers to labelled articles, from a model or from an output folder."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.place_cells import place_of_columns
from mainloc_core.errors import UsageError
from mainloc_core.evaluation.labels import Answer, Labelled
from mainloc_core.evaluation.scores import MISSING
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.output.output import open_output

if TYPE_CHECKING:
    from mainloc_core.model.choice import ModelChoice

log = logging.getLogger(__name__)
_COLUMNS = ["province", "city", "county", "country", "confidence", "also"]
_NO_ANSWER = Answer(MISSING, 0.0)


def answers_of_model(model: "ModelChoice", articles: Sequence[Labelled]) -> list[Answer]:
    from mainloc_core.api import answer_all
    from mainloc_core.model.locator import shared_locator

    model.fetch()
    texts = ((article.title, article.body, article.outlet, article.year) for article in articles)
    return _answers(answer_all(shared_locator(model), texts))


def answers_in_folder(folder: str, articles: Sequence[Labelled]) -> list[Answer]:
    """Matched by id, and where rows share one, by title too."""
    wanted = pc.utf8_trim_whitespace(pc.field("id")).isin([each.id.strip() for each in articles])
    rows = open_output(folder).table(["id", "title", "corrected", *_COLUMNS], wanted)
    if not len(rows):
        raise UsageError(f"no labelled id, such as {articles[0].id}, is in {folder}")
    if corrected := pc.sum(rows["corrected"]).as_py():
        log.warning(
            "A person has corrected %d of these rows, which flatters the model. "
            "To score what it said, evaluate the exported sheet without --output.",
            corrected,
        )
    by_id: dict[str, list[tuple[str, Answer]]] = defaultdict(list)
    titles = rows["title"].fill_null("").to_pylist()
    for id_, title, answer in zip(rows["id"].to_pylist(), titles, _answers(rows), strict=True):
        by_id[id_.strip()].append((title.strip(), answer))

    def answer_for(article: Labelled) -> Answer:
        found = by_id[article.id.strip()]
        titled = [answer for title, answer in found if title == article.title.strip()]
        answers = titled or [answer for _, answer in found] or [_NO_ANSWER]
        if any(answer.place != answers[0].place for answer in answers):
            raise UsageError(
                f"rows of {folder} with the id {article.id} disagree; give the labels' titles too"
            )
        return answers[0]

    return [answer_for(article) for article in articles]


def _answers(table: pa.Table) -> list[Answer]:
    rows = zip(*(table[name].to_pylist() for name in _COLUMNS), strict=True)
    return [
        Answer(place_of_columns(*place), confidence or 0.0, _places_in(also))
        for *place, confidence, also in rows
    ]


def _places_in(also: str | None) -> tuple[int, ...]:
    return tuple(map(place_named, also.split(";"))) if also else ()
