"""Output folders of given rows, for benchmarks and tests that need no model."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mainloc_core import schema
from mainloc_core.output.folder import LEDGER, REJECTED, STAGING, OutputFolder, partition_of
from mainloc_core.output.ledger import Ledger
from mainloc_core.output.parts import part_schema, stage_parts
from mainloc_core.output.settings import Settings


def write_folder(
    location: Path,
    partitions: Iterable[tuple[str, pa.Table]],
    kept: Sequence[str] = (),
    topics: Sequence[str] = (),
    mentions: bool = False,
    excerpts: bool = False,
) -> None:
    """A folder that can be read, but has no index for `extract`. A missing column is null."""
    settings = Settings(
        keep_columns=tuple(kept),
        topics=tuple((name, name) for name in topics),
        mentions=mentions,
        excerpts=excerpts,
    )
    folder, ledger = OutputFolder(str(location)), Ledger(settings=settings)
    (location / REJECTED).mkdir(parents=True)
    for province, rows in partitions:
        partition = partition_of(province)
        serials = pa.array(np.arange(len(rows), dtype=np.uint64))
        groups = map(pa.table, rows.append_column(schema.SERIAL, serials).to_batches(25_000))
        fields = part_schema(ledger.settings.columns, partition)
        for name, part in stage_parts(folder, groups, fields).items():
            folder.move(f"{STAGING}/{name}", f"{partition}/{name}")
            ledger.parts[f"{partition}/{name}"] = part
    folder.save(LEDGER, ledger)
