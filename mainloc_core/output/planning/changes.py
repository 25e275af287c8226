"""Compare the input files with the ledger: which are new, changed, moved or as they were."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Literal, NamedTuple

from mainloc_core.archive.content import Content, content_chunks, head_digests, prefix_digests
from mainloc_core.archive.discovery import InputFile, is_as_it_was, look_at
from mainloc_core.errors import UnreadableFileError
from mainloc_core.output.folder.ledger import KnownFile
from mainloc_core.storage import canonical, is_remote

ChangeKind = Literal["new", "unchanged", "grown", "rewritten"]


class Change(NamedTuple):
    """`origin` is the path under which the ledger knows this file."""

    file: InputFile
    kind: ChangeKind
    origin: str | None = None

    @property
    def has_moved(self) -> bool:
        return self.origin not in (None, self.file.path)


class _KnownStart(NamedTuple):
    """A file begins with content that the ledger knows, or is the whole of it."""

    content: Content
    is_whole: bool


def find_changes(files: Mapping[str, InputFile], known: Mapping[str, KnownFile]) -> list[Change]:
    origins = _find_origins(files, known)
    claimed = {origin for origin, _ in origins.values()}

    def change(file: InputFile) -> Change:
        if file.path in origins:
            origin, is_whole = origins[file.path]
            return Change(file, "unchanged" if is_whole else "grown", origin)
        if file.path in known and file.path not in claimed:
            return Change(file, "rewritten", file.path)
        return Change(file, "new")

    return list(map(change, files.values()))


def still_holds(file: InputFile, content: Content) -> bool:
    """Whether a file that has just been read is as it was, but for what was added to its end."""
    try:
        now = look_at(file.path)
    except OSError:
        return False
    if now.stamp == file.stamp:
        return True
    return not is_remote(file.path) and bool(_matches(now, {content.head: [content]}))


def _find_origins(
    files: Mapping[str, InputFile], known: Mapping[str, KnownFile]
) -> dict[str, tuple[str, bool]]:
    """For each file that holds a known one: that one's path, and whether it holds no more."""
    origins = {
        path: (path, True)
        for path, file in files.items()
        if path in known and known[path].stamp == file.stamp
    }
    loose: dict[str, set[Content]] = defaultdict(set)
    for path in known.keys() - origins.keys():
        loose[known[path].content.head].add(known[path].content)
    # An object is downloaded only once, to be read. Its records are known again all the same.
    unsettled = [
        file
        for path, file in files.items()
        if loose and path not in origins and not is_remote(path)
    ]
    with ThreadPoolExecutor() as threads:
        found = threads.map(lambda file: _matches(file, loose), unsettled)
        pairs = [(f.path, match) for f, own in zip(unsettled, found, strict=True) for match in own]

    # A file's own past comes first, then a whole match, then the longest prefix.
    origins |= {
        path: (path, match.is_whole)
        for path, match in pairs
        if path in known and known[path].content == match.content
    }
    unclaimed = defaultdict(list)
    for path in sorted(known.keys() - origins.keys(), reverse=True):
        # All empty files are alike, so one has moved only if its path has gone.
        if known[path].content.size or path not in files:
            unclaimed[known[path].content].append(path)
    pairs.sort(key=lambda pair: (pair[1].is_whole, pair[1].content.size), reverse=True)
    for path, match in pairs:
        while path not in origins and unclaimed[match.content]:
            origin = unclaimed[match.content].pop()
            is_copy = is_as_it_was(origin, known[origin].stamp) and canonical(origin) == origin
            if not is_copy:
                origins[path] = (origin, match.is_whole)
    return origins


def _matches(file: InputFile, loose: Mapping[str, Iterable[Content]]) -> list[_KnownStart]:
    try:
        chunks = content_chunks(file)
        first = next(chunks, b"")
        alike = [content for head in head_digests(first) or [""] for content in loose.get(head, ())]
        if not alike:
            return []
        sizes = [content.size for content in alike]
        digests, size = prefix_digests(_just_past(max(sizes), chain([first], chunks)), sizes)
    except UnreadableFileError:
        return []  # the attempt to read it will report why
    return [
        _KnownStart(each, each.size == size)
        for each in alike
        if each.size == 0 or digests.get(each.size) == each.digest
    ]


def _just_past(size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """What comes later does not matter, and may be half written."""
    for chunk in chunks:
        yield chunk
        if (size := size - len(chunk)) < 0:
            return
