"""Places that a person has given, in place of the model's."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from mainloc_core import schema
from mainloc_core.gazetteer.places import load_places
from mainloc_core.output.folder.columns import with_columns
from mainloc_core.output.matching.identity import IndexedRecord, MatchedArticle, family_of
from mainloc_core.output.settings import PlaceCorrection
from mainloc_core.text.markup import plain_text


class Corrector:
    """Finds the article that each correction means. `faults` has why there is none, by row."""

    def __init__(self, corrections: Sequence[PlaceCorrection]) -> None:
        self.faults = {each.row: f"no article has the id {each.id}" for each in corrections}
        self._by_id = defaultdict(list)
        for correction in corrections:
            self._by_id[correction.id.strip()].append(correction)

    def places_for(self, articles: Sequence[MatchedArticle]) -> dict[int, str]:
        """By article, the labels that these corrections change. The articles share an id."""
        places = {}
        id_ = articles[0].records[0].id.strip() if articles else None
        for correction in self._by_id.get(id_ or "", ()):
            meant = _meant(correction, articles)
            if len(meant) > 1:
                self.faults[correction.row] = (
                    f"{len(meant):,} articles have the id {correction.id}; say which with its "
                    "title, source_file and source_row, as `export` writes them"
                )
                continue
            if not meant:
                self.faults[correction.row] += " and this title"
                continue
            del self.faults[correction.row]
            if not _has_place(meant[0], correction):
                places[meant[0].number] = correction.place
        return places


def _meant(
    correction: PlaceCorrection, articles: Sequence[MatchedArticle]
) -> Sequence[MatchedArticle]:
    """Another title is another article, while a source may just have moved. An article that has
    the place already is preferred, so that a sheet can be given night after night."""
    family = family_of(articles[0].records[0].id_hash, plain_text(correction.title or ""))

    def is_its_record(record: IndexedRecord) -> bool:
        is_its_file = correction.source_file in (None, record.source_file)
        return is_its_file and correction.source_row in (None, record.source_row)

    if correction.title:
        articles = [each for each in articles if each.records[0].family == family]
    articles = [each for each in articles if any(map(is_its_record, each.records))] or articles
    return [each for each in articles if _has_place(each, correction)] or articles


def _has_place(article: MatchedArticle, correction: PlaceCorrection) -> bool:
    return bool(article.row and article.row.correction == correction.place)


def corrected(rows: pa.Table) -> pa.Table:
    """The rows at the places of their corrections, without what the model said for its own."""
    places = load_places()
    given = places.table.take([places.number[label] for label in rows["correction"].to_pylist()])
    columns = {}
    for field in [*schema.ANSWER, schema.CORRECTED, schema.EXCERPT]:
        if field.name in given.column_names:
            columns[field.name] = given[field.name].cast(field.type)
        elif field.name in rows.column_names:
            value = {"confidence": 1.0, "corrected": True}.get(field.name)
            columns[field.name] = pa.repeat(pa.scalar(value, field.type), len(rows))
    return with_columns(rows, columns)
