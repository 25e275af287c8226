"""From the paths, folders and globs that a user names to the files that will be read."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from mainloc_core.archive.file_names import (
    HIDDEN,
    LOG,
    NOTES,
    UNREAD_LOG,
    extension_of,
    is_plain,
    reason_to_skip,
)
from mainloc_core.errors import UsageError
from mainloc_core.storage import canonical, filesystem, is_file, is_remote
from mainloc_core.text.folding import printable

STATE_FOLDER = "_mainloc"  # marks a folder as this program's output
_OWN_OUTPUT = "mainloc's own output"
_OUTPUT_ROOT = re.compile(rf".*/(?=province=|_rejected/|_runs/|{STATE_FOLDER}/)")


class InputFile(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`stamp` changes whenever the content may have. `link` is the name of a link to it.

    A file that is no news is skipped, unless it `is_alone`: then it was surely meant to be read.
    """

    path: str
    size: int
    stamp: str
    link: str = ""
    is_alone: bool = False

    @property
    def extension(self) -> str:
        return extension_of(self.path) or extension_of(self.link)


@dataclass
class Found:
    files: dict[str, InputFile] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by path
    unreadable: dict[str, str] = field(default_factory=dict)


def look_at(path: str) -> InputFile:
    if is_remote(path):
        return _remote_file(path, filesystem(path).info(path))
    status = os.stat(path)  # noqa: PTH116 (pathlib triples the time over 100,000 files)
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    if log := log_of(path):
        stamp += f"-{log.stat().st_size}-{log.stat().st_mtime_ns}"
    return InputFile(path, status.st_size, stamp)


def log_of(path: str) -> Path | None:
    """Where SQLite keeps a database's newest rows while a program has it open."""
    if not is_plain(path) and (log := Path(path + LOG)).is_file() and log.stat().st_size:
        return log
    return None


def is_as_it_was(path: str, stamp: str) -> bool:
    try:
        return look_at(path).stamp == stamp
    except OSError:
        return False


def has_grown(file: InputFile) -> bool:
    """Since it was listed. An object in a store never does: it is replaced."""
    try:
        return not is_remote(file.path) and os.stat(file.path).st_size > file.size  # noqa: PTH116
    except OSError:
        return False


def find_files(inputs: Sequence[str], any_extension: bool = False) -> Found:
    """A file named outright is always read; one met in a folder or a glob may be skipped."""
    search = _Search(any_extension)
    for name in inputs:
        if not (search.add_remote if is_remote(name) else search.add_local)(name):
            raise UsageError(f"the input {name} does not exist, and matches no file")
    found = search.found
    found.files = dict(sorted(found.files.items()))
    if len(found.files) == 1:
        found.files = {path: replace(file, is_alone=True) for path, file in found.files.items()}
    found.unreadable = {printable(path): why for path, why in found.unreadable.items()}
    found.skipped = {
        printable(path): why for path, why in found.skipped.items() if path not in found.files
    }
    # With nothing to read, a file that was passed over is likely the one that was meant.
    for path, reason in {} if found.files else found.skipped.items():
        if reason not in ("hidden", NOTES, _OWN_OUTPUT):
            raise UsageError(f"no input can be read. {path}: {reason}")
    return found


class _Search:
    def __init__(self, any_extension: bool) -> None:
        self.any_extension, self.found = any_extension, Found()
        self._folders_seen: set[str] = set()

    def add_local(self, name: str) -> bool:
        path = Path(name).expanduser()
        named = bool(name) and path.exists()
        matches = [str(path)] if named else glob.glob(str(path) * bool(name), recursive=True)  # noqa: PTH207
        for written, match in zip(matches, map(canonical, matches), strict=True):
            if not named and any((up / STATE_FOLDER).is_dir() for up in Path(match).parents):
                continue
            if Path(match).is_dir():
                self._walk(match)
            elif not Path(match).is_file():
                self.found.unreadable[match] = "it is not a regular file"
            elif named or self._is_wanted(written):
                self._add(match, written)
        return bool(matches)

    def add_remote(self, name: str) -> bool:
        store, path = filesystem(name), canonical(name)
        if is_file(path):
            self._add(path, path)
            return True
        listed = store.find(path, detail=True) or store.glob(path, detail=True)
        for key, details in list(listed.items()):
            if details["type"] == "directory":
                listed |= store.find(key, detail=True)
        suspects = {match[0] for key in listed if (match := _OUTPUT_ROOT.match(key))}
        outputs = tuple(root for root in suspects if store.exists(root + STATE_FOLDER))
        scheme, _, root = path.partition("://")
        for key, details in listed.items():
            url = f"{scheme}://{key}"
            hidden = any(part.startswith(HIDDEN) for part in key.removeprefix(root).split("/"))
            ours = key.startswith(outputs)
            # A console's "Create folder" makes an empty object whose name ends in a slash.
            is_object = details["type"] == "file" and not key.endswith("/")
            if key.endswith(LOG) and details["size"]:
                self.found.unreadable[url] = UNREAD_LOG
            elif is_object and not hidden and not ours and self._is_wanted(url):
                self.found.files[url] = _remote_file(url, details)
        return bool(listed)

    def _walk(self, folder: str) -> None:
        if folder in self._folders_seen:
            return
        self._folders_seen.add(folder)
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            self.found.unreadable[folder] = str(error.strerror)
            return
        if any(entry.name == STATE_FOLDER for entry in entries):
            self.found.skipped[folder] = _OWN_OUTPUT
            return
        for entry in entries:
            path = canonical(entry.path) if entry.is_symlink() else entry.path
            if entry.name.startswith(HIDDEN):
                self.found.skipped[entry.path] = "hidden"
            elif entry.is_dir():
                self._walk(path)
            elif (entry.is_file() or not Path(path).exists()) and self._is_wanted(entry.path):
                self._add(path, entry.path)

    def _is_wanted(self, path: str) -> bool:
        if path.endswith(LOG) and Path(path.removesuffix(LOG)).is_file():
            return False  # it is read with its database
        if reason := reason_to_skip(path, self.any_extension):
            self.found.skipped[path] = reason
        return path not in self.found.skipped

    def _add(self, path: str, written: str) -> None:
        try:
            path.encode()
            file = look_at(path)
            if path != written and not file.extension:
                file = replace(file, link=printable(written))
            self.found.files[path] = file
        except UnicodeEncodeError:
            self.found.unreadable[path] = "its name is not UTF-8; rename it (convmv can)"
        except OSError as error:
            self.found.unreadable[path] = str(error.strerror)


def _remote_file(url: str, details: dict[str, Any]) -> InputFile:
    return InputFile(url, details["size"], str(details.get("ETag") or details["generation"]))
