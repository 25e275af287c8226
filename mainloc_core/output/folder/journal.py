"""The steps that put staged files in place, each of which can safely be done again."""

import msgspec

from mainloc_core.errors import UsageError
from mainloc_core.output.folder.layout import JOURNAL, REMEDY, OutputFolder, partition_in
from mainloc_core.output.folder.ledger import FORMAT_VERSION, decoded
from mainloc_core.output.folder.staging import clear_staging

Move = tuple[str, str]


class Journal(msgspec.Struct):
    """Once this is saved the run counts as done, and the next run finishes what is left of it."""

    moves: list[Move]
    removals: list[str]
    format_version: int = FORMAT_VERSION


def pending_journal(folder: OutputFolder) -> Journal | None:
    try:
        return decoded(folder, JOURNAL, dict.fromkeys(range(FORMAT_VERSION + 1), Journal))
    except (FileNotFoundError, NotADirectoryError):
        return None


def finish_commit(folder: OutputFolder) -> None:
    if not (journal := pending_journal(folder)):
        return
    for source, target in journal.moves:
        if folder.exists(source):
            folder.move(source, target)
        elif not folder.exists(target):  # the old parts must not go without it
            raise UsageError(f"{folder.path(source)} has been removed; {REMEDY}")
    folder.sync({"", *(partition_in(target) for _, target in journal.moves)})
    for name in journal.removals:
        folder.remove(name)
    clear_staging(folder)
    folder.remove(JOURNAL)
