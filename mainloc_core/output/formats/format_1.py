"""Release 0.1 had a row for each record of each file, no index, and no memory of its flags."""

import base64
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash
from msgspec.structs import replace

from mainloc_core.archive.cells import cell_text
from mainloc_core.archive.column_names import choose_columns
from mainloc_core.archive.content import Content
from mainloc_core.archive.options import ROLES, ReadOptions
from mainloc_core.archive.records import Fields
from mainloc_core.model.choice import digest_of
from mainloc_core.model.folder import SHIPPED_NAMES
from mainloc_core.output.folder.columns import value_counts
from mainloc_core.output.folder.layout import OutputFolder, holds_articles
from mainloc_core.output.folder.ledger import READ_AGAIN, KnownFile, Ledger, Part, Yield
from mainloc_core.output.settings import Settings
from mainloc_core.output.shards import record_keys

# It put `input_` before a kept column with one of these names.
_COLUMNS = """id title published scope province city county code country confidence frequency
    length position evidence runner_up runner_up_confidence source_file source_row model
    candidates"""
# The fingerprints of its two models, when there were no aliases.
_MODELS = ("6d97eb0fe99c1795", "5f021b85c4310b13")
_READING = "format encoding id_column title_column body_column date_column"
_CANDIDATES_TRIED = 101
_NO_ID = "".encode("utf-16")


class _Format1File(msgspec.Struct, array_like=True, gc=False):
    stamp: str
    content: Content
    job: str
    model: str


class _Format1Columns(msgspec.Struct):
    candidates: bool
    kept: list[str]


class Format1(msgspec.Struct):
    """Its ledger."""

    columns: _Format1Columns
    parts: dict[str, int]
    sources: dict[str, _Format1File]

    def upgraded(self) -> Ledger:
        settings = Settings(candidates=int(self.columns.candidates), keep_columns=self._kept())
        files = {
            path: KnownFile(old.stamp, old.content, {}, READ_AGAIN, Yield())
            for path, old in self.sources.items()
        }
        parts = {name: Part(rows) for name, rows in self.parts.items()}
        return Ledger(1, settings, files=files, parts=parts)

    def settings_shown(self, folder: OutputFolder) -> Settings:
        """Its rows show a shipped model and the number of candidates."""
        models, candidates = Counter[str](), int(self.columns.candidates)
        for name in (name for name, rows in self.parts.items() if rows and holds_articles(name)):
            with folder.parquet(name) as part:
                rows = part.read_row_group(0, ["model", "candidates"], use_threads=False)
            models.update(value_counts(rows["model"]))
            if candidates:
                longest = pc.max(pc.list_value_length(rows["candidates"])).as_py()
                candidates = max(candidates, longest or 0)
        model = max(models, key=models.__getitem__, default="").partition("@")[0]
        model = model if model in SHIPPED_NAMES else "default"
        return replace(self.upgraded().settings, model=model, candidates=candidates)

    def files_with_lost_flags(self) -> tuple[set[str], set[str]]:
        """Those read with aliases or a model folder, and those read with reading flags."""
        models = {old.model for old in self.sources.values()}
        plain_jobs = {job for model in models for job in self._jobs_without_flags(model)}
        return (
            {path for path, old in self.sources.items() if old.model not in _MODELS},
            {path for path, old in self.sources.items() if old.job not in plain_jobs},
        )

    def records_of(self, folder: OutputFolder, part: pq.ParquetFile) -> pa.Table:
        """For each row, its `row_number` in the part and what the footer knows of its record."""
        rows = part.read(["id", "published", "source_file", "source_row"], use_threads=False)
        records = {
            "row_number": np.arange(len(rows)),
            "file": rows["source_file"],
            **{name: rows[name] for name in ("source_file", "source_row")},
        }
        if "id" in rows.column_names:
            footer = part.metadata.metadata
            keys = np.frombuffer(base64.b64decode(footer[b"mainloc.keys"]), "<u8")
            bits = np.frombuffer(base64.b64decode(footer[b"mainloc.vanished"]), np.uint8)
            has_id = np.array(list(map(_is_given_id, rows["id"].to_pylist(), keys.tolist())))
            records["key"] = record_keys(keys, has_id, rows["published"])
            records["vanished"] = np.unpackbits(bits, count=len(rows)).view(bool)
        return pa.table(records)

    def asked_for(self, record: Fields) -> Fields:
        """It stored every field of a reject."""
        options = ReadOptions(keep_columns=self._kept())
        *roles, kept = choose_columns(tuple(record), options)
        keys = zip([*ROLES, *options.kept_names], [*roles, *kept], strict=True)
        return {name: text for name, key in keys if key and (text := cell_text(record[key]))}

    def _kept(self) -> tuple[str, ...]:
        bare = ((name, name.removeprefix("input_")) for name in self.columns.kept)
        return tuple(own if own.lower() in _COLUMNS.split() else name for name, own in bare)

    def _jobs_without_flags(self, model: str) -> Iterator[str]:
        """The fingerprints of the likely runs that gave these columns and no reading flag."""
        kept = self._kept()
        runs = [kept[start:end] for start, end in combinations(range(len(kept) + 1), 2)]
        for columns in [(), *runs]:
            options = {**dict.fromkeys(_READING.split()), "keep_columns": columns}
            for candidates in range(_CANDIDATES_TRIED if self.columns.candidates else 1):
                yield digest_of(model, options, candidates)[:16]


def _is_given_id(id_: str, key: int) -> bool:
    """A record with no id was given the digest of its text, which also seeded its key."""
    try:
        return len(id_) != 16 or xxhash.xxh3_64_intdigest(_NO_ID, int(id_, 16)) != key
    except ValueError:
        return True
