"""Work in progress. Each task writes its results under staging, and its receipt last."""

import uuid
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from mainloc_core.errors import WorkerError
from mainloc_core.output.folder.layout import STAGING, OutputFolder

CUT, SHARD = "cut-", "shard-"  # how the names start of what outlives an interrupted run
_RECEIPT = ".receipt"

Receipt = TypeVar("Receipt")


class StagedTask(msgspec.Struct, frozen=True):
    """A task says where its data is, and holds none. Running it twice does no harm."""

    name: str
    output: str

    @property
    def folder(self) -> OutputFolder:
        return OutputFolder(self.output)

    def leave(self, receipt: object) -> None:
        self.folder.save(f"{STAGING}/{self.name}{_RECEIPT}", receipt)


def new_name(kind: str) -> str:
    return f"{kind}-{uuid.uuid4().hex}"


def finished_tasks(folder: OutputFolder) -> list[str]:
    names = sorted(folder.names_in(STAGING))
    return [name.removesuffix(_RECEIPT) for name in names if name.endswith(_RECEIPT)]


def receipts_of(folder: OutputFolder, tasks: Sequence[str], kind: type[Receipt]) -> list[Receipt]:
    try:
        return list(
            folder.each(lambda task: folder.load(f"{STAGING}/{task}{_RECEIPT}", kind), tasks)
        )
    except FileNotFoundError as error:
        missing = len(set(tasks).difference(finished_tasks(folder)))
        raise WorkerError(
            f"{missing} of {len(tasks)} tasks left nothing in {folder.root}; "
            "every worker must see the input and the output at the same paths as this machine"
        ) from error


def discard_receipt(folder: OutputFolder, task: str) -> None:
    folder.remove(f"{STAGING}/{task}{_RECEIPT}")


def clear_unfinished(folder: OutputFolder) -> None:
    """Clear what an interrupted run left, but for the cuts and shards that it may have finished."""
    folder.clear(STAGING, keeping=lambda name: name.startswith((CUT, SHARD)))


def clear_staging(folder: OutputFolder) -> None:
    """Receipts go first, so that none outlives what it vouches for."""
    folder.clear(STAGING, keeping=lambda name: not name.endswith(_RECEIPT))
    folder.clear(STAGING)
