"""The ways in: articles in batches, from portions, from a user's paths or from memory."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from mainloc_core.archive.articles import ArticleBatch
from mainloc_core.archive.discovery import InputFile, find_files
from mainloc_core.archive.entries import FileReading
from mainloc_core.archive.formats.detection import layout_of, read_records
from mainloc_core.archive.formats.pages import article_in_page
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.picking import parsed
from mainloc_core.archive.portions import Portion, portion_entries
from mainloc_core.archive.records import Fault, Fields, Skip, cause_of
from mainloc_core.archive.sources import MEMBER_MARK, OpenFile
from mainloc_core.errors import UnreadableFileError, UsageError

log = logging.getLogger(__name__)


def read_batches(
    portions: Sequence[Portion], options: ReadOptions, member: str = ""
) -> Iterator[ArticleBatch]:
    """At least one batch. Each has the tallies of what came of the files while it was filled."""
    batch = ArticleBatch(options)
    for portion in portions:
        path, reading = portion.file.path, FileReading(portion.file, options)
        for entry in portion_entries(portion, reading, options):
            if not member or entry.member == member:
                batch.add(path, article_in_page(entry) if entry.is_page else entry)
            if batch.is_full:
                yield batch
                batch = ArticleBatch(options)
        batch.tallies[path].add(reading.tally)
    batch.is_last = True
    yield batch


def read_articles(inputs: Sequence[str], options: ReadOptions) -> Iterator[ArticleBatch]:
    """Every article of some inputs, in this process, for the commands that write no folder.

    One input may be a member of an archive, named as in `source_file`.
    """
    member = ""
    if len(inputs) == 1 and MEMBER_MARK in inputs[0] and not Path(inputs[0]).exists():
        archive, mark, name = inputs[0].partition(MEMBER_MARK)
        inputs, member = [archive], mark + name
    files = find_files(inputs, any_extension=options.format is not None).files.values()
    portions = list(map(Portion, files))
    for batch in read_batches(portions, options, member):
        for path, tally in batch.tallies.items():
            if tally.error:
                raise UsageError(f"{path}: {tally.error}")
            for name, reason in (tally.failed | tally.skipped).items():
                if name.startswith(path + member):
                    log.warning("Skipped %s: %s", name, reason)
        yield batch


def read_fields(file: InputFile, options: ReadOptions) -> Iterator[tuple[int, Fields]]:
    """Every column of every record, for a file of labels. A bad record ends the reading."""
    try:
        with closing(OpenFile(file)) as source:
            layout = layout_of(source, options)
            if layout.format in ("zip", "tar", "html", "warc"):
                raise UnreadableFileError(f"it is {layout.format}, and not a table")
            for row, content in parsed(read_records(source, layout, options), options):
                if isinstance(content, dict):
                    yield row, content
                elif isinstance(content, Fault) or content == Skip.unfinished(row):
                    raise UnreadableFileError(f"row {row}: {content.reason}")  # type: ignore[union-attr]
    except Exception as error:
        raise UnreadableFileError(cause_of(error)) from error
