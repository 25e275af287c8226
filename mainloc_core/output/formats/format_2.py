"""Release 0.2 kept a serial for each row in its part's footer, and its key in a binary index.

The upper half of a serial is the number of a visit: one pass over one file.
"""

import base64
import zlib
from contextlib import suppress

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mainloc_core.archive.content import Content
from mainloc_core.output.folder.layout import OutputFolder
from mainloc_core.output.folder.ledger import READ_AGAIN, KnownFile, Ledger, Part, Yield
from mainloc_core.output.matching.sketches import mixed
from mainloc_core.output.settings import Reading, Settings

_SIGHTING = np.dtype(
    {
        "names": ["serial", "key", "row", "state"],
        "formats": ["<u8", "<u8", "<u4", "u1"],
        "offsets": [8, 16, 48, 61],
    }
)
_HELD, _SIGHTINGS_IN_A_BLOCK = 0, 33  # a repeat's state; a file starts with a key for each block


class _Format2File(msgspec.Struct, array_like=True, gc=False):
    stamp: str
    content: Content
    reading: Reading
    edition: int
    yielded: Yield
    visits: list[int]  # that read what it holds now
    lost: dict[int, int]  # earlier visits, whose rows have vanished
    is_whole: bool
    had_names: bool  # when format 1 read it
    had_reading_flags: bool


class _Format2Segment(msgspec.Struct, array_like=True, gc=False):
    file: str
    start: int
    entries: int


class Format2(msgspec.Struct):
    """Its ledger."""

    settings: Settings
    sources: dict[str, _Format2File]
    failed_files: dict[str, str]
    corrections: dict[int, str]
    parts: dict[str, tuple[int, int, dict[str, int]]]
    index: dict[str, list[list[_Format2Segment]]]

    def upgraded(self) -> Ledger:
        files = {
            path: KnownFile(
                old.stamp, old.content, old.reading, READ_AGAIN, old.yielded, old.is_whole
            )
            for path, old in self.sources.items()
        }
        parts = {name: Part(rows, models=models) for name, (rows, _, models) in self.parts.items()}
        return Ledger(2, self.settings, files=files, failed_files=self.failed_files, parts=parts)

    def settings_shown(self, folder: OutputFolder) -> Settings:
        return self.settings

    def files_with_lost_flags(self) -> tuple[set[str], set[str]]:
        return (
            {path for path, old in self.sources.items() if old.had_names},
            {path for path, old in self.sources.items() if old.had_reading_flags},
        )

    def records_of(self, folder: OutputFolder, part: pq.ParquetFile) -> pa.Table:
        """Each row's own record, and then the repeats of it, with its `row_number` in the part."""
        steps = zlib.decompress(base64.b64decode(part.metadata.metadata[b"mainloc.serials"]))
        serials = np.frombuffer(steps, "<u8").cumsum(dtype=np.uint64)
        rows = part.read(["source_file", "source_row"], use_threads=False).to_pydict()
        # Where the index is damaged, a row gets a key that is like no other.
        found = dict(self._sightings(folder, "serial", serials)[["serial", "key"]].tolist())
        keys = list(map(found.get, serials.tolist(), mixed(serials).tolist()))
        paths = {visit: p for p, old in self.sources.items() for visit in [*old.visits, *old.lost]}
        live = {visit for old in self.sources.values() for visit in old.visits}

        visits, positions = (serials >> 32).tolist(), list(range(len(serials)))
        position_of = dict(zip(keys, positions, strict=True))
        same_text = self._sightings(folder, "key", np.array(keys, np.uint64)).tolist()
        for serial, key, row, state in {each[0]: each for each in same_text}.values():
            if state == _HELD and (visit := serial >> 32) in live:
                visits.append(visit)
                positions.append(position_of[key])
                rows["source_file"].append(paths[visit])
                rows["source_row"].append(row)
        return pa.table(
            {
                "row_number": positions,
                "key": pa.array([keys[position] for position in positions], pa.uint64()),
                "file": [paths[visit] for visit in visits],
                "vanished": [visit not in live for visit in visits],
                **rows,
            }
        )

    def _sightings(self, folder: OutputFolder, field: str, values: np.ndarray) -> np.ndarray:
        """The oldest first. A later one with the same serial supersedes it."""
        found = [np.zeros(0, _SIGHTING)]
        for segment in (each for layer in self.index.get("sightings", ()) for each in layer):
            start = segment.start + 8 * -(-segment.entries // _SIGHTINGS_IN_A_BLOCK)
            with suppress(FileNotFoundError, ValueError):
                entries = np.frombuffer(
                    folder.read(segment.file), _SIGHTING, segment.entries, start
                )
                found.append(entries[np.isin(entries[field], values)])
        return np.concatenate(found)
