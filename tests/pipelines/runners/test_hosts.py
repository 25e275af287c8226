"""The process that holds a GPU for all workers. Without a GPU, the CPU stands in for it."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import pandas as pd
import psutil
import pytest
import torch

from mainloc_core.archive.articles import Texts
from mainloc_core.errors import WorkerError
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.locator import shared_locator, worker_locator
from mainloc_core.tagging.engine import LocalEngine
from mainloc_core.tagging.reader import Passages
from pipelines.runners import hosts
from pipelines.runners.pool import PoolSettings, WorkerPool
from tests.support import ARTICLES

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


class Question(NamedTuple):
    name: str
    folder: Path
    dies_first: bool = False


class Answer(beam.PTransform):
    def __init__(self, model):
        super().__init__()
        self._model = model

    def expand(self, questions):
        return questions | beam.Map(answer_by_the_host, self._model)


def answer_by_the_host(question, model):
    if question.dies_first and not (question.folder / "died").exists():
        (question.folder / "died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    LocalEngine.run = None  # a worker that ran the network itself would fail
    places_by(worker_locator(model)).to_parquet(question.folder / f"{question.name}.parquet")
    assert not torch.cuda.is_initialized()
    (question.folder / f"{os.getpid()}.worker").touch()


def places_by(locator):
    texts = Texts()
    for article in ARTICLES[:6]:
        texts.add(article["title"], article["body"])
    return locator.answer(texts).to_pandas()[["province", "city", "county"]]


@pytest.mark.parametrize("device", DEVICES)
def test_a_host_answers_for_workers_and_their_successors_until_it_dies(tmp_path, device):
    model = ModelChoice.of("paper", device)
    questions = [Question(str(number), tmp_path, number == 3) for number in range(4)]
    with closing(WorkerPool(PoolSettings(2, [], model, hosts_the_cpu=True))) as pool:
        pool.run(Answer(model), questions)
        expected = places_by(shared_locator(ModelChoice.of("paper", "cpu")))
        assert expected["city"].notna().any()
        for question in questions:
            pd.testing.assert_frame_equal(
                pd.read_parquet(tmp_path / f"{question.name}.parquet"), expected
            )

        workers = {int(path.stem) for path in tmp_path.glob("*.worker")}
        family = psutil.Process(next(filter(psutil.pid_exists, workers))).parent().children()
        assert not [
            port for process in family for port in process.net_connections("all") if port.laddr
        ]
        next(process for process in family if process.pid not in workers).kill()
        with pytest.raises(WorkerError, match="holds the GPU died"):
            pool.run(Answer(model), questions)


def test_a_batch_that_is_too_large_is_the_workers_to_halve():
    def full(work):
        raise torch.OutOfMemoryError("full")

    remote, tagger = hosts.RemoteEngine("cpu"), SimpleNamespace(engine=SimpleNamespace(run=full))
    remote.pipe, hosts_end = multiprocessing.Pipe()
    with ThreadPoolExecutor(1) as threads, remote.pipe:
        threads.submit(hosts.answer_all, [hosts_end], tagger)
        with pytest.raises(torch.OutOfMemoryError, match="full"):
            remote.run(None)


def test_the_passages_of_several_workers_are_read_as_one_batch():
    batches = []

    def read(passages):
        batches.append(passages.characters.tolist())
        return np.arange(passages.vector_count)

    (first, first_end), (second, second_end), (dead, dead_end) = (
        multiprocessing.Pipe() for _ in range(3)
    )
    first.send(Passages(*map(np.array, ([7, 8], [2], [[0, 1]], [1]))))
    second.send(Passages(*map(np.array, ([9], [1], [[0, 0], [-1, -1]], [2]))))
    dead.close()
    gone = hosts.answer_all([first_end, dead_end, second_end], SimpleNamespace(read=read))
    assert (batches, gone) == ([[7, 8, 9]], [dead_end])
    assert (first.recv().tolist(), second.recv().tolist()) == ([0, 1], [2, 3, 4])


@pytest.mark.cuda
def test_the_gpus_memory_does_not_grow_with_the_workers(tmp_path):
    def taken_by(workers):
        free = torch.cuda.mem_get_info()[0]
        questions = [Question(str(number), tmp_path) for number in range(2 * workers)]
        with closing(WorkerPool(PoolSettings(workers, [], model))) as pool:
            pool.run(Answer(model), questions)
            return free - torch.cuda.mem_get_info()[0]

    model = ModelChoice.of("paper", "cuda")
    assert 0 < taken_by(8) < 1.5 * taken_by(2)
