"""Compare the input files with the ledger: which are new, changed, moved or as they were."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

from mainloc_core.archive.content import (
    LONGEST_HEAD,
    chunks_of,
    head_digests,
    open_content,
    prefix_digests,
)
from mainloc_core.archive.discovery import InputFile
from mainloc_core.dataset.ledger import Source
from mainloc_core.errors import UnreadableFileError

# same: the content is as it was read. redo: so it is, but the model or an option is not.
Kind = Literal["new", "same", "redo", "grown", "rewritten"]


class Change(NamedTuple):
    """`origin` is the path under which the ledger knows this file."""

    file: InputFile
    kind: Kind
    origin: str | None = None
    resume_at: int = 0


class _Match(NamedTuple):
    origin: str
    is_whole: bool


def find_changes(files: Mapping[str, InputFile], sources: Mapping[str, Source], job: str) -> list[Change]:
    settled = {path for path, file in files.items() if path in sources and sources[path].stamp == file.stamp}
    loose = defaultdict(list)
    for path in sources.keys() - settled:
        loose[sources[path].content.head].append(path)
    unsettled = [file for path, file in files.items() if path not in settled] if loose else []
    with ThreadPoolExecutor() as threads:
        found = list(threads.map(lambda file: _matches(file, loose, sources), unsettled))

    matched = {path: _Match(path, is_whole=True) for path in settled}
    claimed = set(settled)
    # A file's own past comes first, then a whole match, then the longest prefix.
    pairs = [(file.path, match) for file, matches in zip(unsettled, found, strict=True) for match in matches]
    pairs.sort(key=lambda p: (p[0] != p[1].origin, not p[1].is_whole, -sources[p[1].origin].content.size, p))
    for path, match in pairs:
        if path not in matched and match.origin not in claimed:
            matched[path] = match
            claimed.add(match.origin)

    def change(file: InputFile) -> Change:
        if file.path not in matched:
            is_known = file.path in sources and file.path not in claimed
            return Change(file, "rewritten", file.path) if is_known else Change(file, "new")
        origin, is_whole = matched[file.path]
        source = sources[origin]
        if is_whole:
            return Change(file, "same" if source.job == job else "redo", origin)
        resumable = source.job == job and source.content.ends_with_newline
        return Change(file, "grown", origin, source.content.size * resumable)

    return list(map(change, files.values()))


def _matches(file: InputFile, loose: Mapping[str, list[str]], sources: Mapping[str, Source]) -> list[_Match]:
    """The known files with which this one begins."""
    try:
        with open_content(file) as stream:
            heads = head_digests(stream.read(LONGEST_HEAD)) or [""]
            alike = {path: sources[path].content for head in heads for path in loose.get(head, ())}
            if not alike:
                return []
            digests, size = prefix_digests(chunks_of(file, stream), (c.size for c in alike.values()))
    except UnreadableFileError:
        return []  # the attempt to read it will report why
    begins_with = (path for path, content in alike.items() if digests.get(content.size) == content.digest)
    return [_Match(path, alike[path].size == size) for path in begins_with]
