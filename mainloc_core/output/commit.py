"""Hold an output folder for a run, and turn the run's receipts into its next state."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
from msgspec.structs import replace

from mainloc_core.archive.discovery import STATE_FOLDER
from mainloc_core.errors import UsageError
from mainloc_core.output.folder.index import FILE, checked, entries_with
from mainloc_core.output.folder.journal import Journal, Move, finish_commit
from mainloc_core.output.folder.layout import (
    INDEX,
    JOURNAL,
    LEDGER,
    REMEDY,
    REPEATS,
    STAGING,
    OutputFolder,
    holds_articles,
    partition_in,
)
from mainloc_core.output.folder.ledger import READ_AGAIN, Ledger, check_parts
from mainloc_core.output.folder.lock import locked
from mainloc_core.output.folder.parts import index_for, read_part
from mainloc_core.output.folder.staging import clear_staging, clear_unfinished
from mainloc_core.output.formats.reading import load_ledger
from mainloc_core.output.writing import WriteReceipt

_NEXT_LEDGER = f"{STAGING}/ledger.json"


class HeldFolder:
    """An output folder that this run has to itself, and its `ledger`."""

    def __init__(self, folder: OutputFolder, confirm_lock: Callable[[], None]) -> None:
        self.folder, self._confirm_lock = folder, confirm_lock
        finish_commit(folder)
        clear_unfinished(folder)
        self.ledger = self._committed = checked_ledger(folder)

    def mend_index(self) -> int:
        """Make each index file that is damaged or gone again from its part, and give how many.

        The next commit makes that last.
        """
        folder, parts, columns = self.folder, dict(self.ledger.parts), self.ledger.settings.columns
        indexes = folder.each(lambda part: checked(folder, part.index), list(parts.values()))
        mended, unsketched = 0, []
        for name, index in zip(self.ledger.parts, indexes, strict=True):
            if index is None:
                rows = read_part(folder, name, columns, parts[name], with_sketches=False)
                if max(rows["record"].to_pylist(), default=0) >= self.ledger.next_record:
                    raise UsageError(f"{folder.path(name)} is newer than {LEDGER}; {REMEDY}")
                index = index_for(folder, rows, columns, partition_in(name))
                mended += 1
                if holds_articles(name):
                    unsketched.append(rows.select(["file", "family", "updated"]))
            parts[name] = replace(parts[name], index=index)
        self.ledger = replace(self.ledger, parts=parts)
        if unsketched:
            self._read_again(pa.concat_tables(unsketched))
        return mended

    def _read_again(self, rows: pa.Table) -> None:
        """Only the texts can give back the sketches. A repeat that gave a row its values is read
        too, as the answer may rest on its outlet."""
        paths, files = set(rows["file"].unique().to_pylist()), self.ledger.files
        families = rows["family"].filter(rows["updated"].is_valid()).unique()
        for name, part in self.ledger.parts.items():
            if partition_in(name) == REPEATS:
                for found in entries_with(self.folder, part.index, "family", families, FILE):
                    paths.update(found["file"].to_pylist())
        again = {path: replace(files[path], edition=READ_AGAIN) for path in paths & files.keys()}
        self.ledger = replace(self.ledger, files=files | again)

    def commit(self, ledger: Ledger, writes: Sequence[WriteReceipt]) -> None:
        """Make the folder what the receipts say, in such an order that no earlier row is absent.

        New parts come first and old ones go last. In between, a part that only gained rows is
        replaced under its own name, so the usual night changes each province in one step.
        """
        folder, parts = self.folder, dict(ledger.parts)
        additions, swaps = list[Move](), list[Move]()
        for write in writes:
            for name in write.removed:
                del parts[name]
            for name, part in write.added.items():
                target = write.swaps.get(name, name)
                parts[target] = part
                staged = f"{STAGING}/{name.partition('/')[2]}"
                (additions if target == name else swaps).append((staged, target))
        after = replace(ledger, parts=parts)
        if after == self._committed:
            return
        removals = sorted(self.ledger.parts.keys() - parts)
        self._confirm_lock()
        folder.save(_NEXT_LEDGER, after)
        folder.sync({STAGING, INDEX})
        folder.save(JOURNAL, Journal([*additions, *swaps, (_NEXT_LEDGER, LEDGER)], removals))
        folder.sync({STATE_FOLDER})
        finish_commit(folder)
        self.ledger = self._committed = after


@contextmanager
def held(output: str) -> Iterator[HeldFolder]:
    folder = OutputFolder(output)
    folder.check_is_ours()
    with locked(folder) as confirm_lock:
        holder = HeldFolder(folder, confirm_lock)
        yield holder
        clear_staging(folder)
        listed = {part.index.name for part in holder.ledger.parts.values()}
        folder.clear(INDEX, keeping=lambda name: f"{INDEX}/{name}" in listed)


def checked_ledger(folder: OutputFolder) -> Ledger:
    ledger = load_ledger(folder) if folder.exists(LEDGER) else Ledger()
    check_parts(folder, ledger)
    return ledger
