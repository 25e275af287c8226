"""Everything that a worker needs to know about a run."""

from functools import cache

import msgspec
import pyarrow as pa
import xxhash

from mainloc_core import schema
from mainloc_core.archive.options import ReadOptions
from mainloc_core.gazetteer.places import DATA


def digest_of(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(values))


class ModelChoice(msgspec.Struct, frozen=True):
    """Where a model is, and how to run it. `label` lets a worker check that it found the same one."""

    location: str
    label: str
    device: str = "auto"
    aliases: tuple[tuple[str, int | None], ...] = ()

    @property
    def fingerprint(self) -> str:
        """Changes whenever an article's answer may."""
        return digest_of(self.label, sorted(self.aliases), _gazetteer_digest())[:16]


class Job(msgspec.Struct, frozen=True):
    output: str
    model: ModelChoice
    reading: ReadOptions = ReadOptions()
    candidates: int = 0

    @property
    def fingerprint(self) -> str:
        """Changes whenever a file's rows may."""
        return digest_of(self.model.fingerprint, self.reading, self.candidates)[:16]

    @property
    def schema(self) -> pa.Schema:
        return schema.output_schema(self.candidates > 0, self.reading.kept_names)


@cache
def _gazetteer_digest() -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(DATA.rglob("*.tsv"))))
