"""What a run is asked for, what the folder remembers of that, and what the workers are told."""

import codecs
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from mainloc_core import schema
from mainloc_core.archive.options import ReadOptions
from mainloc_core.gazetteer.own_names import OwnNames
from mainloc_core.model.choice import ModelChoice, digest_of

Reading = dict[str, str | tuple[str, ...]]  # reading flags, under their names in ReadOptions
Topics = tuple[tuple[str, str], ...]  # each one's name and pattern
READING_FLAGS = tuple(name for name in ReadOptions.__struct_fields__ if name != "keep_columns")
_FOUND_UNAIDED = "ascii utf-8 utf-8-sig utf-16 gb18030 gbk gb2312 big5 cp950"


class OptionalColumns(msgspec.Struct, frozen=True):
    """The optional columns, which every part of a folder has. `kept` are by their own names."""

    candidates: bool = False
    mentions: bool = False
    kept: tuple[str, ...] = ()
    excerpts: bool = False

    @property
    def schema(self) -> pa.Schema:
        kept = schema.kept_names(self.kept)
        return schema.output_schema(self.candidates, self.mentions, kept, self.excerpts)


class Settings(msgspec.Struct, frozen=True):
    """What a folder remembers, by the names of the flags. `reading` is for files that are new."""

    model: str = "default"
    read_below: float | None = None
    aliases: tuple[tuple[str, str | None], ...] = ()
    outlets: tuple[tuple[str, str], ...] = ()
    home: str | None = None
    candidates: int = 0
    mentions: bool = False
    excerpts: bool = False
    topics: Topics = ()
    keep_columns: tuple[str, ...] = ()
    reading: Reading = {}

    @property
    def columns(self) -> OptionalColumns:
        return OptionalColumns(self.candidates > 0, self.mentions, self.keep_columns, self.excerpts)

    def in_words(self) -> Iterator[str]:
        """Each setting that is not as it is by default."""
        chosen = {name: getattr(self, name) for name in _ANSWER_FLAGS}
        for name, value in (chosen | self.reading).items():
            flag = f"--{flag_of(name)}"
            if value == getattr(Settings(), name, None):
                continue
            if name in ("aliases", "outlets"):
                yield f"{flag} ({len(value):,} rows)"
            elif name == "topics":
                yield f"{flag} ({', '.join(dict(self.topics))})"
            elif isinstance(value, tuple):
                yield " ".join([flag, *value])
            else:
                yield flag if value is True else f"{flag} {value}"


_ANSWER_FLAGS = tuple(name for name in Settings.__struct_fields__ if name != "reading")
FORGETTABLE = (*_ANSWER_FLAGS, *READING_FLAGS, "corrections")


def flag_of(setting: str) -> str:
    return setting.replace("_", "-")


class PlaceCorrection(msgspec.Struct, frozen=True):
    """`place` is a label. Where articles share the id, the fields after it say which is meant."""

    sheet: str
    row: int
    id: str
    place: str
    source_file: str | None = None
    source_row: int | None = None
    title: str | None = None
    published: int | None = None
    outlet: str | None = None


class Request(msgspec.Struct, frozen=True):
    """One run's flags. `given` has only the settings that it names."""

    output: str
    given: dict[str, Any] = {}
    reading: Reading = {}
    forget: frozenset[str] = frozenset()
    corrections: Sequence[PlaceCorrection] = ()
    prune: bool = False
    reread: bool = False
    device: str = "auto"

    def settings(self, remembered: Settings) -> Settings:
        forgotten = {name for name in _ANSWER_FLAGS if name in self.forget}
        if "model" in forgotten or self.given.get("model", remembered.model) != remembered.model:
            forgotten.add("read_below")  # a threshold belongs to its model
        left = replace(remembered, **{name: getattr(Settings(), name) for name in forgotten})
        kept = tuple(dict.fromkeys([*left.keep_columns, *self.given.get("keep_columns", ())]))
        reading = self.reading_over(left.reading)
        encoding = codecs.lookup(str(reading.get("encoding", "utf-8"))).name
        if encoding in _FOUND_UNAIDED.split():  # no later file needs it, and one in another fails
            reading.pop("encoding", None)
        topics = tuple(dict([*left.topics, *self.given.get("topics", ())]).items())
        added_to = {"keep_columns": kept, "topics": topics, "reading": reading}
        return replace(left, **self.given | added_to)

    def reading_over(self, earlier: Reading) -> Reading:
        return {k: v for k, v in earlier.items() if k not in self.forget} | self.reading


class Job(msgspec.Struct, frozen=True):
    """What a worker needs in order to locate a shard."""

    output: str
    model: ModelChoice
    candidates: int = 0
    columns: OptionalColumns = OptionalColumns()
    topics: Topics = ()

    @classmethod
    def of(cls, output: str, settings: Settings, device: str) -> "Job":
        own = OwnNames(settings.aliases, settings.outlets, settings.home)
        model = ModelChoice.of(settings.model, device, own, settings.read_below)
        return cls(output, model, settings.candidates, settings.columns, settings.topics)

    @property
    def fingerprint(self) -> str:
        """Changes whenever a record's row may."""
        return digest_of(self.model.label, self.candidates, self.columns, self.topics)[:16]

    def read_options(self, reading: Reading) -> ReadOptions:
        return msgspec.convert({**reading, "keep_columns": self.columns.kept}, ReadOptions)
