"""Time each stage, the Python call and the Beam transform, on one core."""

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
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.shards import Piece
from mainloc_core.dataset.reading import read_shard
from mainloc_core.dataset.shard_writer import ShardWriter
from mainloc_core.dataset.staging import Shard
from mainloc_core.job import Job, ModelChoice
from mainloc_core.locator import worker_locator
from pipelines.runners.embedded import embedded_pipeline
from transforms import LocateArticles


def seconds_of(work: Callable[..., Any], *arguments: Any, **settings: Any) -> float:
    began = time.perf_counter()
    work(*arguments, **settings)
    return time.perf_counter() - began


def stage_lines(articles: pd.DataFrame, model: ModelChoice) -> Iterator[str]:
    locator, spent = worker_locator(model), Counter[str]()

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        began = time.process_time()
        yield
        spent[name] += time.process_time() - began

    with tempfile.TemporaryDirectory() as folder:
        job = Job(folder, model)
        shard = Shard("shard", [Piece(look_at(str(save(articles, "jsonl", Path(folder, "archive")))))])
        batches, writer = read_shard(shard, job), ShardWriter(job, shard)
        while True:
            with stage("read"):
                batch = next(batches)
            if batch.tallies is not None:
                break
            with stage("tag"):
                mentions = locator.tag(batch.articles.texts)
            with stage("rank"):
                answers = locator.rank(batch.articles.texts, mentions)
            with stage("write"):
                writer.add(batch.articles, answers)
    characters = characters_in(articles) - batch.articles.texts.characters
    for name, seconds in spent.items():
        yield f"{name}: {1e9 * seconds / characters:.0f} ns a character, {seconds / spent.total():.0%}"


def interface_lines(articles: pd.DataFrame, model: ModelChoice) -> Iterator[str]:
    worker_locator(model)
    choice, millions = {"model": model.location, "device": model.device}, characters_in(articles) / 1e6
    yield f"locate, a DataFrame: {millions / seconds_of(locate, articles, **choice):.2f} M characters/s"
    calls = [seconds_of(locate, [body], **choice) for body in articles["body"][:300]]
    yield f"locate, one article: {1000 * statistics.median(calls):.1f} ms"
    names = "、".join(divisions()["name"]) * 100
    for size in (100_000, 1_000_000):
        yield f"locate, {size:,} characters of place names: {seconds_of(locate, names[:size], **choice):.2f} s"

    def run_transform(*steps: beam.PTransform) -> None:
        with embedded_pipeline([]) as pipeline:
            rows = pipeline | beam.Create(articles.to_dict("records"), reshuffle=False)
            for step in steps:
                rows |= step

    added = seconds_of(run_transform, LocateArticles(**choice)) - seconds_of(run_transform)
    yield f"LocateArticles: {millions / added:.2f} M characters/s"
