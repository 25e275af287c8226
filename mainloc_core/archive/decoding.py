"""From bytes to text and lines."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO

from chardetng_py import EncodingDetector

from mainloc_core.archive.chinese import is_garbled
from mainloc_core.archive.content import stream_of
from mainloc_core.archive.records import LONGEST_RECORD
from mainloc_core.errors import UnreadableFileError

OPENING_BYTES = _SMALL_FILE = 1 << 15
# The codec for each of the library's answers. What Windows calls Big5 is cp950.
_CODECS, _OTHER_CODEC = {"UTF-8": "utf-8", "Big5": "cp950"}, "gb18030"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# The library is slow by the byte and gives an encoding up at one bad byte, so it is shown few.
_SAMPLE_LENGTH, _SAMPLE_WORDS = 96, 20
_MOST_BLANK_LINES = 250_000  # in a chunk: they pack to nothing, and are slow to read
_MOST_NULS = 3  # more are a sign of UTF-16 without its mark, or of no text at all
_WORD = re.compile(rb"[\x80-\xfe][\x30-\xfe]{0,%d}" % _SAMPLE_LENGTH)
_ASCII = re.compile(r"[\x00-\x7f]+")
# In these encodings the byte of a line break is never part of another character.
_CUTTABLE = ("", "utf-8", "gb18030", "gbk", "gb2312", "cp950", "big5", "big5hkscs")


def encoding_of(data: bytes) -> str:
    """Of bytes with Chinese in them; empty for ASCII, which every encoding spells alike."""
    if data.isascii():
        return ""
    if data.startswith(_UTF16_MARKS):
        return "utf-16"
    with suppress(UnicodeDecodeError):  # the library's own answer, ten times sooner
        data.decode()
        return "utf-8"
    detector = EncodingDetector()
    words = (found[0] for found in islice(_WORD.finditer(data), _SAMPLE_WORDS))
    detector.feed(b" ".join(words)[:_SAMPLE_LENGTH], last=False)
    return _CODECS.get(detector.guess(tld=None, allow_utf8=True), _OTHER_CODEC)


class Text:
    """A file's text, to be read once. The first chunk that is not ASCII names the encoding.

    Bytes that are not text become lone surrogates, which cost only their own record.
    """

    def __init__(self, chunks: Iterator[bytes], encoding: str | None = None) -> None:
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig") if encoding else ""
        self._start, self._rest = self._checked(next(chunks, b"")), chunks
        opening = self._start[:OPENING_BYTES].decode(self.encoding or "ascii", "replace")
        self._has_bare_returns = "\r" in opening and "\n" not in opening
        self.is_cuttable = self.encoding in _CUTTABLE and not self._has_bare_returns
        if "\r" in opening:
            opening = opening.replace("\r\n", "\n").replace("\r", "\n")
        self.opening = opening.lstrip("\ufeff")

    def check(self, is_guessed: bool) -> None:
        """The wrong one of the Chinese encodings raises no error: it only reads as nonsense."""
        is_sure = is_guessed and self.encoding in ("", "utf-8", "utf-16")
        is_nonsense = not is_sure and is_garbled(
            _ASCII.sub("", self.opening[:4000])[:_SAMPLE_LENGTH]
        )
        if is_nonsense or self.opening.count("\0", 0, 200) > _MOST_NULS:
            raise UnreadableFileError(
                f"it is not text, or reads as nonsense in {self.encoding or 'ascii'}; "
                "give its --encoding, such as utf-8, gb18030, big5 or utf-16-le"
            )

    def chunks(self) -> Iterator[bytes]:
        return chain([self._start], map(self._checked, self._rest))

    def utf8_chunks(self) -> Iterator[bytes]:
        decoder = None
        for chunk in chain(self.chunks(), [b""]):
            if self.encoding not in ("", "utf-8"):
                errors = "surrogatepass" if "utf-16" in self.encoding else "surrogateescape"
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)(errors)
                chunk = decoder.decode(chunk, not chunk).encode("utf-8", "surrogatepass")
            yield chunk.replace(b"\r", b"\n") if self._has_bare_returns else chunk

    def utf8_lines(self) -> Iterator[bytes]:
        """Of a line that is too long, the end is dropped."""
        read_line = partial(stream_of(self.utf8_chunks()).readline, LONGEST_RECORD + 1)
        for line in iter(read_line, b""):
            yield line
            while len(line) > LONGEST_RECORD and not line.endswith(b"\n"):
                line = read_line()

    def stream(self) -> IO[str]:
        """With every kind of line break as a newline."""
        if len(self._start) <= _SMALL_FILE and "\ufffd" not in self.opening:
            return io.StringIO(self.opening)
        return io.TextIOWrapper(stream_of(self.utf8_chunks()), "utf-8-sig", "surrogateescape")

    def lines(self) -> Iterator[str]:
        return map(within_limit, iter(partial(self.stream().readline, LONGEST_RECORD + 1), ""))

    def whole(self) -> str:
        return within_limit(self.stream().read(LONGEST_RECORD + 1))

    def _checked(self, chunk: bytes) -> bytes:
        if not chunk[:1000].strip(b" \t\r\n\0") and chunk.count(b"\n") > _MOST_BLANK_LINES:
            raise UnreadableFileError("it has about a megabyte of blank lines; take them out")
        self.encoding = self.encoding or encoding_of(chunk)
        return chunk


def within_limit(record: str) -> str:
    if len(record) > LONGEST_RECORD:
        raise UnreadableFileError(f"a record has over {LONGEST_RECORD:,} characters; split it")
    return record
