"""Test on a GPU, time every shipped model there, and record memory: python -m benchmarks.gpu PATH

Without a GPU it only says what a host and its workers could carry if the network cost nothing.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.commands import time_extract
from benchmarks.corpus import load_articles, repeated, save
from mainloc_core.archive.articles import Texts
from mainloc_core.model.choice import ModelChoice
from mainloc_core.model.locator import worker_locator
from mainloc_core.tagging.reader import Passages
from pipelines.runners import hosts

ARTICLES = {"accurate": 400_000, "default": 400_000, "paper": 20_000}
_BATCH, _WORKERS = 250, 16


class FreeNetwork:
    """Stands in for BERT, and keeps what it is asked."""

    device = "cpu"

    def __init__(self, width: int) -> None:
        self.width, self.asked = width, []

    def run(self, passages: Passages) -> np.ndarray:
        self.asked.append(passages)
        return np.zeros((passages.vector_count, self.width), dtype=np.float32)


def stand_in_lines(articles: pd.DataFrame) -> Iterator[str]:
    """In seconds of each one's own processor time, so two cores are enough to tell."""
    locator = worker_locator(ModelChoice.of("accurate", "cpu"))
    tagger = locator.model.tagger
    network = tagger.engine = FreeNetwork(tagger.config.projection_size)
    tagger.batch_characters = 1 << 15
    began = time.thread_time()
    for start in range(0, len(articles), _BATCH):
        texts = Texts()
        for article in articles.iloc[start : start + _BATCH].itertuples():
            texts.add(article.title, article.body)
        locator.answer(texts)
    worker = len(articles) / (time.thread_time() - began)
    batches, tokens = list(network.asked), sum(len(each.characters) for each in network.asked)
    yield f"a worker: {worker:,.0f} articles/s, {tokens / len(articles):.0f} tokens for each"

    def ask(pipe: hosts.Connection) -> None:
        with pipe:
            for batch in batches:
                pipe.send(batch)
                pipe.recv()

    pipes = [multiprocessing.Pipe() for _ in range(_WORKERS)]
    for ours, _ in pipes:
        threading.Thread(target=ask, args=(ours,)).start()
    waiting, began = [theirs for _, theirs in pipes], time.thread_time()
    while waiting:
        gone = hosts.answer_all(hosts.wait(waiting), tagger)
        waiting = [pipe for pipe in waiting if pipe not in gone]
    host = _WORKERS * len(articles) / (time.thread_time() - began)
    yield f"a host: {host:,.0f} articles/s, where {_WORKERS} workers feed {_WORKERS * worker:,.0f}"


def gpu_line(articles: pd.DataFrame, model: str) -> str:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-lms=200"]
    with tempfile.TemporaryDirectory() as folder:
        archive = save(repeated(articles, ARTICLES[model]), "jsonl", Path(folder, "archive"))
        with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
            try:
                seconds, megabytes = time_extract(archive, [f"--model={model}", "--device=cuda"])
            finally:
                watcher.terminate()
            on_gpu = max(map(int, watcher.communicate()[0].split()))
    return (
        f"{model}: {ARTICLES[model]:,} articles in {seconds:.1f} s, "
        f"{ARTICLES[model] / seconds:,.0f} a second; "
        f"{on_gpu:,} MB on the GPU, {megabytes:,.0f} MB in the largest process"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="articles to time")
    parser.add_argument("--models", nargs="*", choices=ARTICLES, default=list(ARTICLES))
    flags = parser.parse_args()
    articles = load_articles(flags.path)
    print(*stand_in_lines(articles), sep="\n", flush=True)
    if not torch.cuda.is_available():
        return 0
    for model in flags.models:
        print(gpu_line(articles, model), flush=True)
    marked = [str(path) for path in Path("tests").rglob("*.py") if "mark.cuda" in path.read_text()]
    return subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda", *marked]).returncode


if __name__ == "__main__":
    sys.exit(main())
