"""Output folders of given rows, for benchmarks and tests that need no model."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mainloc_core.output.folder.columns import inner_name, row_schema, with_columns, with_fields
from mainloc_core.output.folder.layout import LEDGER, STAGING, OutputFolder, partition_of
from mainloc_core.output.folder.ledger import Ledger
from mainloc_core.output.folder.parts import stage_part
from mainloc_core.output.settings import Settings


def write_folder(
    location: Path,
    partitions: Iterable[tuple[str, pa.Table]],
    kept: Sequence[str] = (),
    topics: Sequence[str] = (),
    mentions: bool = False,
    excerpts: bool = False,
) -> None:
    """A folder that can be read, but knows no input file. A missing column is null."""
    settings = Settings(
        keep_columns=tuple(kept),
        topics=tuple((name, name) for name in topics),
        mentions=mentions,
        excerpts=excerpts,
    )
    folder, ledger = OutputFolder(str(location)), Ledger(settings=settings)
    fields = row_schema(settings.columns)
    for province, rows in partitions:
        rows = rows.rename_columns(list(map(inner_name, rows.column_names)))
        models = rows["model"].fill_null("") if "model" in rows.column_names else [""] * len(rows)
        unread = {
            "model": models,
            "record": np.arange(len(rows)),
            "vanished": np.zeros(len(rows), bool),
        }
        add_part(folder, ledger, with_fields(with_columns(rows, unread), fields), province)
    folder.save(LEDGER, ledger)


def add_part(folder: OutputFolder, ledger: Ledger, rows: pa.Table, province: str) -> None:
    name, part = stage_part(folder, rows, ledger.settings.columns, partition_of(province))
    folder.move(f"{STAGING}/{name.partition('/')[2]}", name)
    ledger.parts[name] = part
