"""Time a night's 100 articles on a folder of ten million rows, from command to exit.

    python -m benchmarks.nightly [ROWS]

The folder is synthesised, in about 3 GB under TMPDIR: its parts repeat real rows under new ids,
with random keys and sketches. Each province also has the largest part that a night would merge.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.folders import add_part
from mainloc_core.output.folder.columns import SKETCH_COLUMNS, with_columns
from mainloc_core.output.folder.layout import (
    LEDGER,
    OutputFolder,
    holds_articles,
    partition_in,
    province_of,
)
from mainloc_core.output.folder.parts import read_part
from mainloc_core.output.formats.reading import load_ledger
from mainloc_core.output.matching.sketches import SKETCH
from mainloc_core.output.writing import TINY_PART_ROWS
from pipelines.extract import SAMPLE

_ROWS, _NIGHT, _ROWS_IN_PART = 10_000_000, 100, 40_000
_ARTICLES = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
_CHARACTERS = "".join(article["body"] for article in _ARTICLES)


def nightly_lines(rows: int = _ROWS) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as root:
        news, out = Path(root, "news"), Path(root, "out")
        news.mkdir()
        _save(news / "first.jsonl", range(_NIGHT))
        _extract(news, Path(root, "warm"))
        yield f"{_NIGHT} articles into a new folder: {_extract(news, out)}"
        # In a process of its own, or the commands would inherit its memory.
        synthesis = get_context("spawn").Process(target=_synthesise, args=(str(out), rows))
        synthesis.start()
        synthesis.join()
        _save(news / "today.jsonl", range(_NIGHT, 2 * _NIGHT))
        yield f"{_NIGHT} articles in a new file, onto {rows:,} rows: {_extract(news, out)}"
        _save(news / "today.jsonl", range(2 * _NIGHT, 3 * _NIGHT))
        yield f"{_NIGHT} more, written over that file: {_extract(news, out)}"
        yield f"nothing new: {_extract(news, out)}"


def _save(path: Path, numbers: range) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number in numbers:
            article = _ARTICLES[number % len(_ARTICLES)]
            body = article["body"] + "".join(random.Random(number).choices(_CHARACTERS, k=1000))
            print(json.dumps({**article, "id": number, "body": body}), file=file)


def _extract(news: Path, out: Path) -> str:
    command = [sys.executable, "-m", "pipelines.extract", "--input", news, "--output", out]
    began = time.perf_counter()
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"extract failed on {out}")
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB"


def _synthesise(output: str, rows: int) -> None:
    folder = OutputFolder(output)
    ledger = load_ledger(folder)
    names = list(filter(holds_articles, ledger.parts))
    records = np.arange(rows) + ledger.next_record
    ledger.next_record += rows
    for name, own in zip(names, np.array_split(records, len(names)), strict=True):
        real = read_part(folder, name, ledger.settings.columns, ledger.parts[name])
        for some in np.split(own, range(TINY_PART_ROWS, len(own), _ROWS_IN_PART)):
            add_part(folder, ledger, _like(real, some), province_of(partition_in(name)))
    folder.save(LEDGER, ledger)


def _like(real: pa.Table, records: np.ndarray) -> pa.Table:
    chance, count = np.random.default_rng(records[0]), len(records)
    sketches = np.zeros(count, SKETCH)
    sketches["hashes"] = chance.integers(2**32, size=sketches["hashes"].shape)
    columns = {
        "id": pa.array(records + 10**9).cast(pa.string()),
        "story": pa.array(records + 10**15).cast(pa.string()),
        "record": records,
        "sketch": pa.array(map(bytes, sketches), pa.binary()),
    }
    for name in ("key", "opening", "id_hash", "family", *SKETCH_COLUMNS.names[1:]):
        columns[name] = pa.array(chance.integers(2**31, size=count), real[name].type)
    return with_columns(real.take(np.arange(count) % len(real)), columns)


if __name__ == "__main__":
    for line in nightly_lines(*map(int, sys.argv[1:])):
        print(line, flush=True)
