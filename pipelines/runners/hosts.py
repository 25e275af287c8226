"""One process for each GPU holds it, and runs the large network's batches for many workers.

A GPU then holds one context, one copy of the model and one batch, however many workers there are.
Each worker has a pipe of its own to its host, so nothing listens for connections.
"""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import reduction
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn

import numpy as np
import torch

from mainloc_core.errors import WorkerError
from mainloc_core.model.choice import WORKER_NUMBER, ModelChoice
from mainloc_core.model.folder import ModelFolder
from mainloc_core.model.networks import Model, choose_device
from mainloc_core.tagging import engine
from mainloc_core.tagging.engine import Work
from mainloc_core.tagging.reader import Passages
from mainloc_core.tagging.tagger import Tagger
from pipelines.runners.processes import ADVICE, Child, for_sending

_DIED = f"the process that holds the GPU died. {ADVICE}"


class Host(Child):
    """The fork server's end. That process must never touch a GPU, or its copies could not."""

    def __init__(self, model: ModelChoice, number: int) -> None:
        super().__init__(_serve_workers, model, number)

    def found(self) -> tuple[str, int]:
        """The device that it took, and how many GPUs there are. It says so once, at its start."""
        return _reply_from(self.pipe)

    def fail(self) -> NoReturn:
        """Its pipe has become readable again, which can only mean an error or its death."""
        self.found()
        raise WorkerError(_DIED)

    def connect(self) -> Connection:
        """A new pipe to it, for a worker."""
        workers_end, hosts_end = multiprocessing.Pipe()
        with hosts_end, suppress(OSError):  # its death is noticed when its own pipe is read
            reduction.send_handle(self.pipe, hosts_end.fileno(), self.process.pid)
        return workers_end


class RemoteEngine:
    """A worker's end. It is made before the workers are forked, and each then sets its `pipe`."""

    pipe: Connection

    def __init__(self, device: str) -> None:
        self.device = device

    def install(self) -> None:
        engine.remote_engine = lambda location: self

    def run(self, work: Work | Passages) -> np.ndarray:
        with suppress(OSError):  # a host that has died is noticed when its pipe is read
            self.pipe.send(work)
        return _reply_from(self.pipe)


def _reply_from(host: Connection) -> Any:
    try:
        reply = host.recv()
    except (EOFError, OSError) as error:
        raise WorkerError(_DIED) from error
    if isinstance(reply, Exception):
        raise reply
    return reply


def _serve_workers(server: Connection, model: ModelChoice, number: int) -> None:
    os.environ[WORKER_NUMBER] = str(number)
    torch.set_num_threads(1)
    device = choose_device(model.device)
    server.send((device, 0 if device == "cpu" else torch.cuda.device_count()))
    if device != "cpu":
        torch.cuda.set_device(device)
    tagger = Model.load(ModelFolder.read(model.location), device).tagger
    workers: list[Connection] = []
    while True:
        ready = wait([server, *workers])
        if server in ready:
            workers.append(type(server)(reduction.recv_handle(server)))
        for gone in answer_all([worker for worker in workers if worker in ready], tagger):
            workers.remove(gone)  # it is replaced, with a new pipe
            gone.close()


def answer_all(workers: list[Connection], tagger: Tagger) -> list[Connection]:
    """Run the batch that each has sent, and give those that have died. Passages go together."""
    asked: dict[Connection, Work | Passages] = {}
    for worker in workers:
        with suppress(EOFError, OSError):
            asked[worker] = worker.recv()
    passages = {worker: work for worker, work in asked.items() if isinstance(work, Passages)}
    replies = dict(zip(passages, _read_together(list(passages.values()), tagger), strict=True))
    for worker, work in asked.items():
        reply = replies[worker] if worker in replies else _result_of(tagger.engine.run, work)
        with suppress(OSError):
            worker.send(reply)
    return [worker for worker in workers if worker not in asked]


def _read_together(several: list[Passages], tagger: Tagger) -> Sequence[np.ndarray | Exception]:
    if not several:
        return []
    vectors = _result_of(tagger.read, Passages.joined(several))
    if isinstance(vectors, Exception):
        return [vectors] * len(several)
    return np.split(vectors, np.cumsum([each.vector_count for each in several[:-1]], dtype=int))


def _result_of(run: Callable[[Any], np.ndarray], work: Work | Passages) -> np.ndarray | Exception:
    try:
        return run(work)
    except torch.OutOfMemoryError as error:  # the worker halves its batches
        return torch.OutOfMemoryError(str(error))  # a new one, as the old holds on to the tensors
    except Exception as error:
        return for_sending(error)
