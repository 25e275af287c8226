"""Time the extract command as a whole, and cpca beside it."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.corpus import FORMS, characters_in, repeated, reshaped, save
from pipelines.runners.choice import usable_cores

# A fresh small parent, because a child's peak memory starts from its parent's.
_WITH_PEAK = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode not in (0, 1):  # with 1 it is done, but some input was bad
    sys.exit(done.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
_CPCA = """
import contextlib, cpca, json, pandas, sys, time
rows = map(json.loads, open(sys.argv[1], encoding="utf-8"))
texts = [row["title"] + "\\n" + row["body"] for row in rows]
began = time.perf_counter()
for text in texts:
    with contextlib.suppress(KeyError):
        cpca.transform_text_with_addrs(text)
print(sum(map(len, texts)) / (time.perf_counter() - began))
"""
_SMALL_SHARE = 6
_MOST_REFUSED = 0.01  # of tiny files: a few real articles look like many


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def side_by_side(commands: list[list[str]]) -> list[float]:
    """Run the commands at once, and give the number that each prints."""
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    return [float(process.communicate()[0]) for process in running]


def time_extract(archive: Path, flags: list[str], at_once: int = 1) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-c",
            _WITH_PEAK,
            sys.executable,
            "-m",
            "pipelines.extract",
            *flags,
        ]
        began = time.perf_counter()
        peaks = side_by_side(
            [[*command, f"--input={archive}", f"--output={folder}/{n}"] for n in range(at_once)]
        )
        timing = Timing(time.perf_counter() - began, max(peaks))
        _check_was_read(archive, Path(folder, "0"))
        return timing


def _check_was_read(archive: Path, output: Path) -> None:
    """A refused file is quick, so many of them would flatter the speed."""
    (record,) = (output / "_runs").glob("*.json")
    refused = json.loads(record.read_bytes())["failed_files"]
    if len(refused) > _MOST_REFUSED * len(list(archive.glob("*"))):
        sys.exit(f"{len(refused):,} files were refused, such as {next(iter(refused.items()))}")


def steady_speed(
    articles: pd.DataFrame, form: str, flags: list[str], at_once: int = 1
) -> tuple[float, float]:
    """Characters a second without the start-up, from the difference of a large and a small run."""
    sizes, timings = [], []
    for some in (articles.iloc[: len(articles) // _SMALL_SHARE], articles):
        folder = Path(tempfile.mkdtemp())
        shaped = reshaped(some, form)
        sizes.append(characters_in(shaped))
        timings.append(time_extract(save(shaped, form, folder / "archive"), flags, at_once))
        shutil.rmtree(folder)
    return at_once * (sizes[1] - sizes[0]) / (timings[1].seconds - timings[0].seconds), timings[
        1
    ].megabytes


def cpca_speed(python: str, articles: pd.DataFrame) -> float:
    """On every core at once, and not charged for loading, reading or writing."""
    with tempfile.TemporaryDirectory() as folder:
        archive = save(articles.iloc[:9000], "jsonl", Path(folder, "archive"))
        return sum(side_by_side([[python, "-c", _CPCA, str(archive)]] * usable_cores()))


def form_lines(articles: pd.DataFrame, flags: list[str], cpca_python: str | None) -> Iterator[str]:
    for form in FORMS:
        count = {"short": 5 * len(articles), "tiny files": min(len(articles), 24_000)}.get(form)
        some = repeated(articles, count) if count else articles
        speed, megabytes = steady_speed(some, form, flags)
        line = (
            f"{form}: {speed / 1e6:.2f} M characters/s, {megabytes:.0f} MB in the largest process"
        )
        if cpca_python and form in ("jsonl", "short"):
            line += f", {speed / cpca_speed(cpca_python, reshaped(some, form)):.2f} times cpca"
        yield line


def scaling_lines(articles: pd.DataFrame, flags: list[str]) -> Iterator[str]:
    together = steady_speed(articles, "jsonl", [*flags, "--workers=2"])[0]
    apart = steady_speed(articles, "jsonl", [*flags, "--workers=1"], at_once=2)[0]
    yield f"two workers: {together / apart:.0%} of two separate one-worker runs"
    with tempfile.TemporaryDirectory() as folder:
        for count in (100, len(articles), 10 * len(articles)):
            seconds, megabytes = time_extract(
                save(repeated(articles, count), "jsonl", Path(folder, "a")), flags
            )
            yield f"{count:,} articles: {seconds:.1f} s, {megabytes:.0f} MB in the largest process"
