"""Time the driver's share of a huge run, with the workers simulated by their receipts.

python -m benchmarks.planning [SHARDS]
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from unittest import mock

import pyarrow as pa

from mainloc_core.archive.content import Content
from mainloc_core.archive.discovery import Found, InputFile
from mainloc_core.archive.tally import FileTally, Survey
from mainloc_core.model.choice import ModelChoice
from mainloc_core.output.folder.blocks import SORTED_BLOCK_ROWS, Block
from mainloc_core.output.folder.index import write_index
from mainloc_core.output.folder.layout import STAGING, partition_of
from mainloc_core.output.folder.ledger import Part, Yield
from mainloc_core.output.folder.staging import StagedTask
from mainloc_core.output.matching.tasks import Match, MatchReceipt
from mainloc_core.output.settings import Request
from mainloc_core.output.shards import Shard, ShardReceipt
from mainloc_core.output.writing import Write, WriteReceipt
from pipelines.command import set_up_process
from pipelines.run import update_folder
from pipelines.runners import Runner

_SHARDS, _ROWS_IN_BLOCK, _PARTITIONS, _FILE_BYTES = 100_000, 278, 36, 100 << 20
_ROWS, _ROWS_IN_PART = _ROWS_IN_BLOCK * _PARTITIONS, 40_000
_BLOCKS = [Block(partition_of(str(n)), 0, 1, _ROWS_IN_BLOCK) for n in range(_PARTITIONS)]
_ENTRIES = [Block("", 0, 250 * SORTED_BLOCK_ROWS, SORTED_BLOCK_ROWS)] * (_ROWS // SORTED_BLOCK_ROWS)


class _SimulatedWorkers(Runner):
    def __init__(self, shards: int) -> None:
        self.workers = min(256, 1 + shards // 20)  # few enough that no file is cut
        self.seconds = 0.0

    def start(self, model: ModelChoice, shards: int) -> Runner:
        return self

    def run(self, stage: object, tasks: Sequence[StagedTask]) -> None:
        began = time.perf_counter()
        with mock.patch("os.fsync", lambda _: None):
            for task in tasks:
                task.leave(_RECEIPTS[type(task)](task))
        self.seconds += time.perf_counter() - began


def _located(shard: Shard) -> ShardReceipt:
    file, survey = f"{STAGING}/{shard.name}.rows", Survey(Content(_FILE_BYTES, "", "", True), "")
    tallies = {portion.file.path: FileTally(survey, rows=_ROWS) for portion in shard.portions}
    yields = dict.fromkeys(tallies, Yield(_ROWS))
    return ShardReceipt(shard.name, file, shard.ids, _ROWS, _BLOCKS, _ENTRIES, tallies, yields)


def _written(task: Write) -> WriteReceipt:
    parts = {}
    for number in range(len(task.staged) * _ROWS_IN_BLOCK // _ROWS_IN_PART + 1):
        name = f"part-{task.name}-{number}"
        task.folder.write(f"{STAGING}/{name}", b"")
        index = write_index(task.folder, pa.table({"id_hash": [0]}))
        parts[f"{task.partition}/{name}"] = Part(_ROWS_IN_PART, index)
    return WriteReceipt(parts)


_RECEIPTS = {Shard: _located, Match: lambda _: MatchReceipt(), Write: _written}


def planning_lines(model: ModelChoice, shards: int = _SHARDS) -> Iterator[str]:
    paths = (f"/archive/{n}.jsonl" for n in range(shards))
    files = {path: InputFile(path, _FILE_BYTES, "") for path in paths}
    with (
        tempfile.TemporaryDirectory() as output,
        mock.patch("mainloc_core.output.planning.changes.look_at", files.get),
    ):
        for run in ("a first run", "a run with nothing new"):
            workers, request = _SimulatedWorkers(shards), Request(output, {"model": model.location})
            record = update_folder(request, Found(files), workers)
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            seconds = record.seconds - workers.seconds
            yield f"{run}, {shards:,} shards: {seconds:.1f} s in the driver, {megabytes:.0f} MB"


if __name__ == "__main__":
    set_up_process()
    print(*planning_lines(ModelChoice.of(), *map(int, sys.argv[1:])), sep="\n")
