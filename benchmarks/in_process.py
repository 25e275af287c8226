"""Time each stage, the Python call and the Beam transform, on one core."""

import json
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apache_beam as beam
import pandas as pd

from benchmarks.corpus import characters_in, save
from mainloc_core import divisions, locate
from mainloc_core.archive.batches import read_batches
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.portions import Portion
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.locator import worker_locator
from mainloc_core.output.settings import OptionalColumns
from mainloc_core.output.shards import Shard, ShardWriter
from pipelines.runners.embedded import embedded_pipeline
from transforms import LocateArticles


def seconds_of(work: Callable[..., Any], *arguments: Any, **settings: Any) -> float:
    began = time.perf_counter()
    work(*arguments, **settings)
    return time.perf_counter() - began


def stage_lines(articles: pd.DataFrame, model: ModelChoice) -> Iterator[str]:
    spent = Counter[str]()

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        spent[name] += time.process_time() - began

    with tempfile.TemporaryDirectory() as folder:
        archive = look_at(str(save(articles, "jsonl", Path(folder, "archive"))))
        shard = Shard("shard", folder, [Portion(archive)], [], ReadOptions())
        locator, batches = worker_locator(model), read_batches(shard.portions, shard.options)
        writer = ShardWriter(shard, OptionalColumns())
        while True:
            with stage("read"):
                batch = next(batches)
            if batch.is_last:
                break
            with stage("match and tag"):
                tagged = locator.tag(batch.texts)
            with stage("rank"):
                answers = locator.rank(batch.texts, tagged)
            with stage("sketch and stage"):
                writer.add(batch, answers, locator.device)
        writer.finish()
    characters = characters_in(articles) - batch.texts.characters
    for name, seconds in spent.items():
        share = seconds / spent.total()
        yield f"{name}: {1e9 * seconds / characters:.0f} ns a character, {share:.0%}"


def interface_lines(articles: pd.DataFrame, model: ModelChoice) -> Iterator[str]:
    worker_locator(model)
    choice, millions = (
        {"model": model.location, "device": model.device},
        characters_in(articles) / 1e6,
    )
    speed = millions / seconds_of(locate, articles, **choice)
    yield f"locate, a DataFrame: {speed:.2f} M characters/s"
    calls = [seconds_of(locate, [body], **choice) for body in articles["body"][:300]]
    yield f"locate, one article: {1000 * statistics.median(calls):.1f} ms"
    names = "、".join(divisions()["name"]) * 100
    for size in (100_000, 1_000_000):
        seconds = seconds_of(locate, names[:size], **choice)
        yield f"locate, {size:,} characters of place names: {seconds:.2f} s"

    with tempfile.TemporaryDirectory() as folder:
        archive, pipeline = save(articles, "jsonl", Path(folder, "archive")), embedded_pipeline([])
        _ = pipeline | beam.Create([archive]) | beam.FlatMap(_records) | LocateArticles(**choice)
        yield f"LocateArticles: {millions / seconds_of(pipeline.run):.2f} M characters/s"


def _records(archive: Path) -> Iterator[dict[str, Any]]:
    with archive.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)
