"""A file's bytes after decompression, and the digests by which it is known again.

Bytes travel as chunks that are read once, from start to end, so nothing is downloaded twice. Only
the last chunk is short.
"""

import bz2
import gzip
import io
import lzma
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, Any

import msgspec
import xxhash
from isal import igzip

from mainloc_core.archive.discovery import InputFile, has_grown, log_of
from mainloc_core.archive.records import cause_of
from mainloc_core.errors import UnreadableFileError
from mainloc_core.storage import filesystem, is_remote

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 1 << 20
_LONGEST_HEAD = 1024
_REMOTE_CHUNK = 16 << 20
_EXPANSION_RATIO, _EXPANSION_FLOOR = 200, 256 << 20
_DECOMPRESSORS = {b"\x1f\x8b\x08": igzip, b"BZh": bz2, b"\x28\xb5\x2f": zstd, b"\xfd7z": lzma}


class Content(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`head` is a digest of the first bytes, which finds the file again after it moves and grows.

    `can_resume`: it is plain lines with the last one whole, so lines added later can be read alone.
    """

    size: int
    digest: str
    head: str
    can_resume: bool


class Allowance:
    """The bytes that one input file may still expand to, with all that is packed in it."""

    def __init__(self, file: InputFile) -> None:
        self._left = max(_EXPANSION_FLOOR, _EXPANSION_RATIO * file.size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise UnreadableFileError(
                f"it expands to over {_EXPANSION_RATIO} times its size, which news does not; "
                "if it is sound, decompress it first"
            )

    def chunks_of(self, stream: Any, is_growing: bool = False) -> Iterator[bytes]:
        """From a decompressing stream. One that is still being written may stop short."""
        chunk = bytearray()
        try:
            while part := stream.read1(CHUNK - len(chunk)):
                self.spend(len(part))
                chunk += part
                if len(chunk) == CHUNK:
                    yield bytes(chunk)
                    chunk.clear()
        except (EOFError, gzip.BadGzipFile) as error:
            if not is_growing:
                raise UnreadableFileError(f"it is truncated or damaged: {error}") from error
        if chunk:
            yield bytes(chunk)


def stored_chunks(file: InputFile, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """The bytes as they lie, and no more than were listed: the file may be growing."""
    log = log_of(file.path) if end is None else None
    end = file.size if end is None else end
    if is_remote(file.path):
        store = filesystem(file.path)
        for offset in range(start, end, _REMOTE_CHUNK):
            fetched = store.cat_file(file.path, start=offset, end=min(offset + _REMOTE_CHUNK, end))
            yield from (fetched[at : at + CHUNK] for at in range(0, len(fetched), CHUNK))
        return
    with io.FileIO(file.path) as stream:
        stream.seek(start)
        while start < end and (chunk := stream.read(min(CHUNK, end - start))):
            start += len(chunk)
            yield chunk
    if log:  # it is part of the content, which has changed if the log has
        with suppress(FileNotFoundError), io.FileIO(log) as stream:
            yield from iter(partial(stream.read, CHUNK), b"")


def decompressed(
    chunks: Iterator[bytes], allowance: Allowance, file: InputFile | None = None
) -> tuple[Iterator[bytes], bool]:
    """The chunks of the content, and whether they were compressed."""
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if library := _DECOMPRESSORS.get(first[:3]):
        is_growing = file is not None and has_grown(file)
        if library is igzip and is_growing:
            library = gzip  # three times slower, but it keeps what comes before a sudden end
        return allowance.chunks_of(library.open(stream_of(chunks)), is_growing), True
    return chunks, False


def content_chunks(file: InputFile) -> Iterator[bytes]:
    """Any failure to read or decompress becomes an UnreadableFileError."""
    try:
        yield from decompressed(stored_chunks(file), Allowance(file))[0]
    except Exception as error:
        raise UnreadableFileError(cause_of(error)) from error


def stream_of(chunks: Iterable[bytes]) -> IO[bytes]:
    """For a library that wants a file."""
    return io.BufferedReader(_ChunkStream(chunks), 1 << 16)


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class Meter:
    """Measures chunks as they pass."""

    def __init__(self) -> None:
        self._digest, self._size, self._start = xxhash.xxh3_128(), 0, b""
        self._lines = (self._digest, 0)  # as far as the last line break
        self.is_finished = False

    def measured(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._start = self._start or chunk[:_LONGEST_HEAD]
            view, lines_end = memoryview(chunk), chunk.rfind(b"\n") + 1
            if lines_end:
                self._digest.update(view[:lines_end])
                self._lines = (self._digest.copy(), self._size + lines_end)
            self._digest.update(view[lines_end:])
            self._size += len(chunk)
            yield chunk
        self.is_finished = True

    def content(self, can_resume: bool) -> Content:
        """Of the chunks so far. Where reading can resume, it does so after the last line break."""
        can_resume = can_resume and self._lines[1] > 0
        digest, size = self._lines if can_resume else (self._digest, self._size)
        power = min(size, len(self._start)).bit_length() - 1
        head = xxhash.xxh3_64_hexdigest(self._start[: 1 << power]) if size else ""
        return Content(size, digest.hexdigest(), head, can_resume)


def head_digests(start: bytes) -> list[str]:
    """Of the first 1, 2, 4 ... bytes. A file that grows keeps every one that it had."""
    powers = range(min(len(start), _LONGEST_HEAD).bit_length())
    return [xxhash.xxh3_64_hexdigest(start[: 1 << power]) for power in powers]


def prefix_digests(chunks: Iterable[bytes], sizes: Iterable[int]) -> tuple[dict[int, str], int]:
    """The digest of each prefix that the content is long enough for, and its whole size."""
    digest, done, found = xxhash.xxh3_128(), 0, {}
    waiting = sorted(set(sizes), reverse=True)
    for chunk in chunks:
        while waiting and waiting[-1] <= done + len(chunk):
            size = waiting.pop()
            digest.update(chunk[: size - done])
            chunk, done, found[size] = chunk[size - done :], size, digest.hexdigest()
        digest.update(chunk)
        done += len(chunk)
    return found, done
