"""What the formats' readers yield, and the entry that is made of it."""

from typing import Any, NamedTuple

import msgspec

from mainloc_core.errors import MainlocError, UnreadableFileError, store_error
from mainloc_core.text.folding import printable

LONGEST_ARTICLE = 1_000_000
LONGEST_RECORD = 16_000_000  # as stored, with escapes and other columns
_KEPT_OF_UNPARSABLE = 60  # characters: enough to find it by, and little of its other columns
LONGEST_NOTE = 200  # Chinese characters, such as a feed has about itself
UNFINISHED = "unfinished; it is read once it is complete"

Fields = dict[str, Any]


class BadArticleError(ValueError):
    """Why one record is not an article."""


class TruncatedError(UnreadableFileError):
    """The file stops in the middle of something, as one that is being written does."""


class NotNewsError(UnreadableFileError):
    """The file is something else. That is a failure only if it was asked for by itself."""


class Fault(NamedTuple):
    """A record that cannot be parsed. A reason is a kind, then perhaps a colon and details."""

    reason: str
    beginning: str

    @classmethod
    def of(cls, reason: str, raw: str) -> "Fault":
        return cls(printable(reason), printable(raw[:_KEPT_OF_UNPARSABLE].rstrip("\r\n")))


class Skip(NamedTuple):
    """A part of a file that is no record, such as `line 3` or `sheet Notes`."""

    part: str
    reason: str

    @classmethod
    def unfinished(cls, row: int, unit: str = "line") -> "Skip":
        return cls(f"{unit} {row}", UNFINISHED)

    @classmethod
    def of_text(cls, part: str, unread: int, read: int) -> "Skip":
        """Text that is in no record, counted in Chinese characters. Much of it is not skipped."""
        if unread > max(LONGEST_NOTE, read / 3):
            raise UnreadableFileError(
                f"about {unread:,} characters would be in no row: {part}; "
                "take them out, or give them a file of their own"
            )
        return cls(part, "no article")


class Page(str):
    """HTML whose article is yet to be found, which is slow and so is left to the workers."""


# The row, counting from 1, and what is there. Bytes are a line of JSON that is not parsed yet.
Record = tuple[int, Fields | bytes | Fault | Skip]


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A record cut down to the columns that were asked for, with its values as the file had them.

    `member` follows the file's path in `source_file`. With `is_page`, `body` is HTML. With a
    `fault` it is the beginning of what could not be parsed, or None if the record could be.
    """

    member: str
    row: int
    id: Any = None
    title: Any = None
    body: Any = None
    date: Any = None
    outlet: Any = None
    url: Any = None
    kept: Any = ()
    is_page: bool = False
    fault: str = ""


def cause_of(error: Exception) -> str:
    """Why one file fails, whatever its reader raised. What is not the file's fault is raised."""
    if failure := store_error(error):
        raise failure from error
    if isinstance(error, MainlocError) and not isinstance(error, UnreadableFileError):
        raise error
    if isinstance(error, UnreadableFileError | OSError):
        return printable(str(error))
    return printable(f"it is truncated or damaged ({type(error).__name__}: {error})")
