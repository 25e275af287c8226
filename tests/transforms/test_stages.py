import traceback

import apache_beam as beam
import pandas as pd
import pyarrow.parquet as pq
import pytest

from mainloc_core.archive.articles import ArticleBatch
from mainloc_core.archive.options import ReadOptions
from mainloc_core.output.matching import tasks as matching
from mainloc_core.output.planning import plan
from pipelines.runners.embedded import embedded_pipeline
from tests.support import articles, extract, rows_in, runners_that, save
from transforms.shards import ShardBatch


@pytest.fixture
def archive(tmp_path):
    return save(tmp_path / "a.jsonl", articles([*range(60), 7, 30]))


@pytest.fixture
def many_tasks(monkeypatch):
    monkeypatch.setattr(plan, "SMALLEST_SHARD", 4000)
    monkeypatch.setattr(matching, "TASK_BYTES", 8000)


def graph_of(stage, tasks):
    pipeline = embedded_pipeline([])
    _ = pipeline | beam.Create(tasks, reshuffle=False) | stage
    return pipeline.to_runner_api()


def test_no_stage_shuffles_or_carries_weights_however_many_tasks(tmp_path, archive, many_tasks):
    def shuffles(graph):
        steps = graph.components.transforms.values()
        return any("group_by_key" in step.spec.urn for step in steps)

    stages = {}
    noting = runners_that(lambda stage, tasks: stages.update({stage.label: (stage, tasks)}))
    extract(archive, tmp_path / "out", noting)
    assert list(stages) == ["ShardFiles", "LocateShards", "MatchArticles", "WriteParts"]
    assert all(len(tasks) > 2 for _, tasks in list(stages.values())[1:])
    for stage, tasks in stages.values():
        graph = graph_of(stage, tasks)
        assert graph.ByteSize() < 200_000
        assert not shuffles(graph)
    assert shuffles(graph_of(beam.Reshuffle(), tasks))


def test_the_rows_do_not_depend_on_how_the_work_is_cut(tmp_path, archive, request):
    extract(archive, tmp_path / "whole")
    request.getfixturevalue("many_tasks")
    extract(archive, tmp_path / "cut")
    pd.testing.assert_frame_equal(rows_in(tmp_path / "cut"), rows_in(tmp_path / "whole"))
    assert rows_in(tmp_path / "cut")["story"].nunique() == 24


def test_even_a_small_job_writes_its_parquet_inside_beam(tmp_path, monkeypatch):
    stacks, write = [], pq.ParquetWriter.close

    def noting(writer):
        if writer.is_open:
            stacks.append("".join(traceback.format_stack()))
        write(writer)

    monkeypatch.setattr(pq.ParquetWriter, "close", noting)
    extract(save(tmp_path / "a.jsonl", articles([1])), tmp_path / "out")
    assert stacks
    assert all("apache_beam" in stack for stack in stacks)


def test_a_batch_is_not_pickled_just_to_be_measured(tmp_path, archive, monkeypatch):
    monkeypatch.setattr(ArticleBatch, "__reduce_ex__", lambda *_: pytest.fail("pickled"))
    extract(archive, tmp_path / "out")
    assert len(rows_in(tmp_path / "out")) == 60


def test_a_runner_can_still_encode_a_batch():
    batch = ShardBatch(None, 3, ArticleBatch(ReadOptions()))
    batch.articles.texts.add("标题", "正文")
    coder = beam.coders.registry.get_coder(ShardBatch)
    assert coder.decode(coder.encode(batch)).articles.texts.given == ["标题", "正文"]
