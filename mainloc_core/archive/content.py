"""A file's bytes after decompression, and the digests by which it is known again."""

import bz2
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import msgspec
import xxhash

from mainloc_core.archive.discovery import InputFile
from mainloc_core.errors import UnreadableFileError
from mainloc_core.storage import filesystem, is_remote

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 1 << 20
LONGEST_HEAD = 1024
_EXPANSION_RATIO, _EXPANSION_FLOOR = 200, 256 << 20
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip, b"BZh": bz2, b"\x28\xb5\x2f": zstd}


class Content(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`head` is a digest of the first bytes, which finds the file again after it moves and grows.

    `can_resume`: it is plain lines with the last one whole, so lines added later can be read alone.
    """

    size: int
    digest: str
    head: str
    can_resume: bool


@contextmanager
def open_content(file: InputFile) -> Iterator[IO[bytes]]:
    """Any failure to read or decompress becomes an UnreadableFileError."""
    try:
        with ExitStack() as stack:
            opener = filesystem(file.path).open if is_remote(file.path) else open
            stream = stack.enter_context(opener(file.path, "rb"))
            library = _DECOMPRESSORS.get(stream.read(3))
            stream.seek(0)
            yield stack.enter_context(library.open(stream)) if library else stream
    except EOFError as error:
        raise UnreadableFileError(f"it is truncated: {error}") from error
    except (OSError, zlib.error, zstd.ZstdError, UnicodeError) as error:
        raise UnreadableFileError(str(error)) from error


def is_compressed(stream: IO[bytes]) -> bool:
    return isinstance(stream, gzip.GzipFile | bz2.BZ2File | zstd.ZstdFile)


def check_expansion(file: InputFile, expanded: int) -> None:
    if expanded > max(_EXPANSION_FLOOR, _EXPANSION_RATIO * file.size):
        raise UnreadableFileError(
            f"it expands to over {_EXPANSION_RATIO} times its size, which news does not; "
            "if it is sound, decompress it first"
        )


def chunks_of(file: InputFile, stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(CHUNK):
        check_expansion(file, stream.tell())
        yield chunk


def measure(chunks: Iterable[bytes]) -> Content:
    digest, size, head, chunk = xxhash.xxh3_128(), 0, "", b""
    for chunk in chunks:
        head = head or head_digests(chunk)[-1]
        digest.update(chunk)
        size += len(chunk)
    return Content(size, digest.hexdigest(), head, chunk.endswith(b"\n"))


def head_digests(start: bytes) -> list[str]:
    """Of the first 1, 2, 4 ... bytes. A file that grows keeps every one that it had."""
    powers = range(min(len(start), LONGEST_HEAD).bit_length())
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


class Stretch(io.BufferedIOBase):
    """The bytes of a stream from `start` to `end`. Closing this leaves the stream open."""

    def __init__(self, stream: IO[bytes], start: int = 0, end: int = 1 << 62) -> None:
        stream.seek(start)
        self._stream: Any = stream
        self._left = end - start

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        data = self._stream.read(self._left if size is None or size < 0 else min(size, self._left))
        self._left -= len(data)
        return data

    read1 = read


def text_of(stream: IO[bytes], encoding: str, start: int = 0, end: int = 1 << 62) -> IO[str]:
    """Bytes that are not text become lone surrogates, which cost only their own record."""
    stretch: Any = Stretch(stream, start, end)
    errors = "surrogatepass" if encoding.startswith("utf-16") else "surrogateescape"
    return io.TextIOWrapper(stretch, encoding, errors)
