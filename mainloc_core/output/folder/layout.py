"""The layout of an output folder, and the few ways in which its files change."""

import binascii
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from mainloc_core.archive.discovery import STATE_FOLDER
from mainloc_core.errors import UsageError, store_error
from mainloc_core.storage import filesystem, is_file, is_remote, names_in, remove_files

REJECTED, REPEATS, REPLACED, RUNS = "_rejected", "_repeats", "_replaced", "_runs"
LEDGER, JOURNAL = f"{STATE_FOLDER}/ledger.json", f"{STATE_FOLDER}/journal.json"
LOCK, INDEX, STAGING = (f"{STATE_FOLDER}/{name}" for name in ("lock", "index", "staging"))
REMEDY = "restore the folder from a backup, or run again into a new one"
_LEFT_BY_SYSTEMS = (".DS_Store", "lost+found")
_REQUESTS_AT_ONCE = 32

Loaded = TypeVar("Loaded")
Item = TypeVar("Item")


def partition_of(province: str) -> str:
    return f"province={province}"


def partition_in(name: str) -> str:
    """The partition of a part, from its name in the folder."""
    return name.partition("/")[0]


def province_of(partition: str) -> str:
    return partition.removeprefix(partition_of(""))


def holds_articles(name: str) -> bool:
    """Whether this part or partition is a province's."""
    return name.startswith(partition_of(""))


def is_partition(name: str) -> bool:
    return holds_articles(name) or name in (REJECTED, REPEATS, REPLACED)


class OutputFolder:
    """Names are relative to the folder. A file appears whole or not at all."""

    def __init__(self, root: str) -> None:
        self.root, self.store, self.is_remote = root, filesystem(root), is_remote(root)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def check_is_ours(self) -> None:
        names = self.names_in("")
        if is_file(self.root):
            raise UsageError(f"the output {self.root} is a file; give a folder")
        if STATE_FOLDER not in names and (others := sorted(set(names) - set(_LEFT_BY_SYSTEMS))):
            raise UsageError(
                f"the output folder {self.root} holds files that mainloc did not write, "
                f"such as {others[0]}; give a new or empty folder"
            )

    def names_in(self, folder: str) -> list[str]:
        return names_in(self.path(folder))

    def exists(self, name: str) -> bool:
        return self.store.exists(self.path(name))

    def read(self, name: str) -> bytes:
        path = self.path(name)
        return self.store.cat_file(path) if self.is_remote else Path(path).read_bytes()

    def read_span(self, name: str, start: int, end: int) -> bytes:
        if self.is_remote:
            return self.store.cat_file(self.path(name), start=start, end=end)
        with open(self.path(name), "rb") as file:  # noqa: PTH123 (pathlib takes twice as long)
            file.seek(start)
            return file.read(end - start)

    @contextmanager
    def parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        path = self.path(name)
        with self.store.open(path, "rb") if self.is_remote else pa.OSFile(path) as file:
            try:
                yield pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            except (pa.ArrowInvalid, binascii.Error, OSError) as error:
                if getattr(error, "errno", None) or store_error(error):
                    raise
                remedy = "delete it and run again" if name.startswith(INDEX) else REMEDY
                raise UsageError(f"{path} is damaged; {remedy}") from error

    def each(self, action: Callable[[Item], Loaded], items: Sequence[Item]) -> Iterable[Loaded]:
        """Map in order. On an object store, where each request waits long, many run at once."""
        if not self.is_remote or len(items) < 2:
            return map(action, items)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            return list(threads.map(action, items))

    def load(self, name: str, kind: type[Loaded]) -> Loaded:
        return msgspec.json.decode(self.read(name), type=kind)

    def save(self, name: str, value: object) -> None:
        self.write(name, msgspec.json.encode(value))

    def write(self, name: str, content: bytes) -> None:
        with self.creating(name) as file:
            file.write(content)

    @contextmanager
    def creating(self, name: str) -> Iterator[IO[bytes]]:
        draft = f"{STAGING}/{uuid.uuid4().hex}.draft"
        self._make_parent(draft)
        path = self.path(draft)
        with self.store.open(path, "wb") if self.is_remote else Path(path).open("wb") as file:
            yield file
            if not self.is_remote:
                file.flush()
                os.fsync(file.fileno())
        self.move(draft, name)

    def move(self, source: str, target: str) -> None:
        """A rename on a disk. On an object store it is a whole copy, and then a delete."""
        if self.is_remote:
            self.store.cp_file(self.path(source), self.path(target))
            self.store.rm_file(self.path(source))
        else:
            self._make_parent(target)
            Path(self.path(source)).replace(self.path(target))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.store.rm_file(self.path(name))

    def clear(self, folder: str, keeping: Callable[[str], bool] = lambda _: False) -> None:
        names = [name for name in self.names_in(folder) if not keeping(name)]
        remove_files(self.path(f"{folder}/{name}") for name in names)

    def sync(self, folders: set[str]) -> None:
        """Make the renames into these folders last through a power cut."""
        for folder in folders if os.name == "posix" and not self.is_remote else ():
            descriptor = os.open(self.path(folder), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _make_parent(self, name: str) -> None:
        if not self.is_remote:
            Path(self.path(name)).parent.mkdir(parents=True, exist_ok=True)
