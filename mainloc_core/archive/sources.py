"""What is read as one file: an input file, or a member of a zip or tar archive."""

import tarfile
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from mainloc_core.archive.content import (
    Allowance,
    Content,
    Meter,
    decompressed,
    stored_chunks,
    stream_of,
)
from mainloc_core.archive.decoding import encoding_of
from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.file_names import LOG, UNREAD_LOG, extension_of
from mainloc_core.errors import UnreadableFileError
from mainloc_core.storage import is_remote

MEMBER_MARK = "!/"  # news.zip!/2024/a.txt
_DEEPEST = 3
_UTF8_NAME = 0x800


class Source:
    """`chunks` can be read once, and begin with `start`. `member` is empty for an input file."""

    def __init__(
        self, member: str, extension: str, chunks: Iterator[bytes], allowance: Allowance
    ) -> None:
        self.member, self.extension, self.allowance = member, extension, allowance
        self.start = next(chunks, b"")
        self.chunks: Iterator[bytes] = chain([self.start], chunks)
        self._path = ""  # of the same bytes
        self._copy: tempfile.TemporaryDirectory[str] | None = None

    def on_disk(self) -> str:
        """A path, for the formats that cannot be read from start to end. It lasts until `close`."""
        if not self._path:
            self._copy = tempfile.TemporaryDirectory(prefix="mainloc-")
            self._path = str(Path(self._copy.name, "copy"))
            with Path(self._path).open("wb") as stream:
                stream.writelines(self.chunks)
        return self._path

    def close(self) -> None:
        if self._copy:
            self._copy.cleanup()

    def inner(self, member: str, stored: Iterator[bytes]) -> "Source":
        if self.member.count(MEMBER_MARK) >= _DEEPEST:
            raise UnreadableFileError(f"archives lie over {_DEEPEST} deep in it; unpack it first")
        chunks, _ = decompressed(stored, self.allowance)
        source = Source(member, extension_of(member), chunks, self.allowance)
        if source.start and member.endswith(LOG):
            raise UnreadableFileError(UNREAD_LOG)
        return source


class OpenFile(Source):
    """An input file, measured while it is read. If it `lies_plain`, any part can be read alone."""

    def __init__(self, file: InputFile) -> None:
        allowance = Allowance(file)
        chunks, is_compressed = decompressed(stored_chunks(file), allowance, file)
        self.file, self._meter = file, Meter()
        super().__init__("", file.extension, self._meter.measured(chunks), allowance)
        self.lies_plain = not (is_compressed or is_remote(file.path))
        self._path = file.path if self.lies_plain else ""

    def content(self, can_resume: bool) -> Content:
        """Of all of it, however much its reader took."""
        deque(self.chunks, maxlen=0)
        if not self._meter.is_finished:  # a library took the failure for the end
            raise UnreadableFileError("it is truncated or damaged")
        return self._meter.content(can_resume)


# A member's name, and its bytes, which are not touched until they are asked for.
Member = tuple[str, Iterator[bytes]]


def zip_members(source: Source) -> Iterator[Member]:
    def chunks(info: zipfile.ZipInfo) -> Iterator[bytes]:
        if info.flag_bits & 1:
            raise UnreadableFileError("it has a password; unpack the archive first")
        with archive.open(info) as stream:
            yield from source.allowance.chunks_of(stream)

    with zipfile.ZipFile(source.on_disk()) as archive:
        files = [info for info in archive.infolist() if not info.is_dir()]
        # Chinese Windows writes names in its own encoding, which zipfile takes for cp437.
        unmarked = {
            i: i.orig_filename.encode("cp437") for i in files if not i.flag_bits & _UTF8_NAME
        }
        encoding = encoding_of(b" ".join(unmarked.values())) or "ascii"
        for info in files:
            name = unmarked[info].decode(encoding, "backslashreplace") if info in unmarked else None
            yield name or info.filename, chunks(info)


def tar_members(source: Source) -> Iterator[Member]:
    """Links and devices are not followed, and nothing is unpacked to the disk."""
    with tarfile.open(fileobj=stream_of(source.chunks), mode="r|", encoding="utf-8") as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or memory grows with each
            if info.isfile():
                stored = source.allowance.chunks_of(archive.extractfile(info))
                name = info.name.removeprefix("./").encode("utf-8", "surrogateescape")
                yield name.decode(encoding_of(name) or "ascii", "backslashreplace"), stored


MEMBERS = {"zip": zip_members, "tar": tar_members}
