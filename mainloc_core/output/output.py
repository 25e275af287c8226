"""Open an output folder for reading. Nothing is written, whatever its format."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.fs

from mainloc_core import schema
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.sources import MEMBER_MARK
from mainloc_core.errors import UsageError
from mainloc_core.output.folder.journal import pending_journal
from mainloc_core.output.folder.layout import (
    LEDGER,
    REJECTED,
    OutputFolder,
    holds_articles,
    partition_in,
    province_of,
)
from mainloc_core.output.folder.ledger import FORMAT_VERSION, Ledger
from mainloc_core.output.formats.reading import load_ledger, read_old_part
from mainloc_core.storage import Location, canonical


class Output:
    """The folder as its last commit left it, with today's columns.

    `staged` has where each part is that an unfinished commit has yet to put in place.
    """

    def __init__(self, folder: OutputFolder, ledger: Ledger, staged: Mapping[str, str]) -> None:
        self._folder, self._ledger, self._staged = folder, ledger, staged
        self.schema: pa.Schema = ledger.settings.columns.schema
        self.kept = tuple(schema.kept_names(ledger.settings.keep_columns))
        self.row_count, self.failed_files = ledger.rows, ledger.failed_files
        self.topics = tuple(name for name, _ in ledger.settings.topics)

    def reading_of(self, source_file: str) -> ReadOptions:
        """The flags with which a row's file, or the archive that it is a member of, was read."""
        files = self._ledger.files
        known = files.get(source_file) or files.get(source_file.partition(MEMBER_MARK)[0])
        return msgspec.convert(known.reading if known else {}, ReadOptions)

    def unsearched(self, topics: Sequence[str]) -> tuple[list[str], int]:
        """The files that were last read before one of the topics was given, and how many rows may
        have vanished from their files by then."""
        ledger = self._ledger
        if not (since := max((ledger.late_topics.get(name, 0) for name in topics), default=0)):
            return [], 0
        files = [path for path, known in ledger.files.items() if known.edition < since]
        return files, ledger.vanished.total()

    @property
    def rejected(self) -> ds.Dataset:
        names = [name for name in self._ledger.parts if partition_in(name) == REJECTED]
        return self._dataset(names, schema.REJECTED)

    def batches(
        self,
        columns: Sequence[str],
        filter: pc.Expression | None = None,
        provinces: Sequence[str] | None = None,
    ) -> Iterator[pa.RecordBatch]:
        """In the same order each time, and a part at a time so that memory stays bounded."""
        for name, part in sorted(self._ledger.parts.items()):
            partition = partition_in(name)
            is_wanted = provinces is None or province_of(partition) in provinces
            if part.rows and holds_articles(name) and is_wanted:
                for rows in self._datasets_of(name, columns, filter):
                    yield from rows.to_batches(columns=list(columns), filter=filter)

    def table(self, columns: Sequence[str], filter: pc.Expression | None = None) -> pa.Table:
        fields = pa.schema([self.schema.field(name) for name in columns])
        return pa.Table.from_batches(self.batches(columns, filter), fields)

    def _datasets_of(
        self, name: str, columns: Sequence[str], filter: pc.Expression | None
    ) -> Iterator[ds.Dataset]:
        if self._ledger.format_version == FORMAT_VERSION:
            yield self._dataset([name], self.schema)
            return
        # An expression does not list its columns, but its text names them.
        spelled = "" if filter is None else str(filter)
        fields = pa.schema([f for f in self.schema if f.name in columns or f.name in spelled])
        province, optional = province_of(partition_in(name)), self._ledger.settings.columns
        with self._folder.parquet(self._staged.get(name, name)) as part:
            yield from map(ds.dataset, read_old_part(part, province, optional, fields))

    def _dataset(self, names: Sequence[str], fields: pa.Schema) -> ds.Dataset:
        folder = self._folder
        paths = [folder.path(self._staged.get(name, name)) for name in names]
        store = pyarrow.fs.LocalFileSystem()
        if folder.is_remote:
            store = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(folder.store))
            paths = [path.partition("://")[2] for path in paths]
        provinces = None
        if "province" in fields.names:
            provinces = [pc.field("province") == province_of(partition_in(n)) for n in names]
        return ds.FileSystemDataset.from_paths(
            paths, fields, ds.ParquetFileFormat(), store, provinces
        )


def open_output(location: Location) -> Output:
    folder = OutputFolder(canonical(location))
    journal = pending_journal(folder)
    moves = journal.moves if journal else []
    staged = {target: source for source, target in moves if folder.exists(source)}
    if LEDGER not in staged and not folder.exists(LEDGER):
        raise UsageError(f"{location} is not a folder that `extract` has written")
    return Output(folder, load_ledger(folder, staged.get(LEDGER, LEDGER)), staged)
