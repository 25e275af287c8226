"""Places that a person has given, in place of the model's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import pyarrow as pa

from mainloc_core import schema
from mainloc_core.archive.dates import day_of
from mainloc_core.gazetteer.places import load_places
from mainloc_core.output.folder.blocks import read_blocks
from mainloc_core.output.folder.columns import entry_schema, is_among, under_new_paths, with_columns
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.parts import read_part
from mainloc_core.output.manifest import Manifest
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
        given: dict[MatchedArticle, PlaceCorrection] = {}
        id_ = articles[0].records[0].id.strip() if articles else ""
        for correction in self._by_id.get(id_, ()):
            meant = _meant(correction, articles)
            if not meant:
                self.faults[correction.row] += " with this title, date and source"
            elif len(meant) > 1:
                self.faults[correction.row] = (
                    f"{len(meant):,} articles have the id {correction.id}; say which with its "
                    "title, published, source_file and source_row, as `export` writes them"
                )
            elif (first := given.setdefault(meant[0], correction)).place != correction.place:
                self.faults[correction.row] = f"row {first.row} gives this article another place"
            else:
                del self.faults[correction.row]
        return {
            article.number: correction.place
            for article, correction in given.items()
            if not _has_place(article, correction)
        }


def _meant(
    correction: PlaceCorrection, articles: Sequence[MatchedArticle]
) -> Sequence[MatchedArticle]:
    """Another title or day is another article, while with those a source may just have moved.
    One that has the place already is preferred, so that a sheet can be given night after night."""

    def is_its_day(record: IndexedRecord) -> bool:
        return day_of(record.published) == day_of(correction.published)

    def is_its_record(record: IndexedRecord) -> bool:
        file = correction.source_file or record.source_file
        is_its_file = file == record.source_file or record.source_file.endswith(f"/{file}")
        return is_its_file and correction.source_row in (None, record.source_row)

    def having(test: Callable[[IndexedRecord], bool]) -> list[MatchedArticle]:
        return [each for each in articles if any(map(test, each.records))]

    def done_among(candidates: Sequence[MatchedArticle]) -> list[MatchedArticle]:
        return [each for each in candidates if _has_place(each, correction)]

    if correction.title:
        family = family_of(articles[0].records[0].id_hash, plain_text(correction.title))
        articles = [each for each in articles if each.records[0].family == family]
    if correction.published is not None:
        articles = having(is_its_day) or done_among(articles)  # a repeat may have mended its date
        articles = having(lambda record: record.published == correction.published) or articles
    # The source comes last, as rows shift when a file is rewritten.
    if correction.outlet:
        articles = having(lambda record: record.outlet == correction.outlet) or articles
    is_described = correction.title or correction.published is not None
    articles = having(is_its_record) or (articles if is_described else done_among(articles))
    return done_among(articles) or articles


def _has_place(article: MatchedArticle, correction: PlaceCorrection) -> bool:
    return bool(article.row and article.row.correction == correction.place)


def moved_corrections(
    folder: OutputFolder, manifest: Manifest, redone: Collection[str], relabelled: Collection[str]
) -> dict[int, str | None]:
    """A correction follows its record when a new reading of the same bytes gives it another id.

    Another release may number the records differently, so the title must agree too, except in the
    `relabelled` files, where a flag explains the change.
    """
    old = _corrected_rows(folder, manifest, redone)
    source_rows, moved = [row for _, row in old], dict[int, str | None]()
    blocks = manifest.entries if old else []
    for entries in read_blocks(folder, blocks, entry_schema(manifest.columns)):
        for new in entries.filter(is_among(entries["source_row"], source_rows)).to_pylist():
            row = old.get((new["source_file"], new["source_row"]))
            if row and row["id_hash"] != new["id_hash"]:
                title = plain_text(row["title"] or "")
                has_same_title = family_of(new["id_hash"], title) == new["family"]
                if has_same_title or not title or row["file"] in relabelled:
                    moved |= {row["record"]: None, new["record"]: row["correction"]}
    return moved


def _corrected_rows(
    folder: OutputFolder, manifest: Manifest, files: Collection[str]
) -> dict[tuple[str, int], dict[str, Any]]:
    """By `source_file` and `source_row`."""
    found = {}
    for name, part in manifest.parts.items():
        if part.corrections and files:
            rows = read_part(folder, name, manifest.columns, part, with_sketches=False)
            rows = rows.filter(rows["correction"].is_valid())
            rows = rows.filter(is_among(rows["file"], files))
            for row in under_new_paths(rows, manifest.files.moved).to_pylist():
                if not row["vanished"]:
                    found[row["source_file"], row["source_row"]] = row
    return found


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
