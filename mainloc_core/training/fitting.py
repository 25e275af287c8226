"""Fit networks to lessons. Beside a GPU, other processes prepare the batches."""

import logging
import os
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from mainloc_core.training.checkpoint import Progress, restore_checkpoint, save_checkpoint
from mainloc_core.training.examples import Example
from mainloc_core.training.lessons import Lesson

log = logging.getLogger(__name__)
_WARM_UP, _WEIGHT_DECAY, _GRADIENT_LIMIT = 0.05, 0.05, 2.0
_MOST_PREPARERS = 14


class Learner(nn.Module):
    """The networks that are being fitted, and how they score some lessons."""

    prepares_apart = False  # whether `prepare` runs no network, and so suits another process

    def prepare(self, lessons: Sequence[Lesson]) -> Example:
        raise NotImplementedError

    def forward(self, example: Example) -> Sequence[Tensor]:
        """Each candidate's score as the main place, and as a subject."""
        raise NotImplementedError

    def rates(self) -> list[tuple[nn.Module, float]]:
        """Each network that learns, with its highest learning rate."""
        raise NotImplementedError

    def loss(self, example: Example) -> Tensor:
        main, subject, *_ = self(example)
        return example.targets.loss(main, subject)

    def examples(self, prepare: Callable[[Any], Example], batches: Sequence) -> Iterator[Example]:
        """What `prepare` makes of each batch, in order and on the networks' device."""
        device = next(self.parameters()).device
        is_parallel = self.prepares_apart and device.type == "cuda"

        def prepared(number: Any) -> Example:
            return prepare(batches[number]).as_arrays()

        loader: DataLoader = DataLoader(
            range(len(batches)),  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=prepared,
            num_workers=min(os.cpu_count() or 1, _MOST_PREPARERS) if is_parallel else 0,
            multiprocessing_context="fork" if is_parallel else None,
            worker_init_fn=_give_way,
        )
        return (each.on(device) for each in tqdm(loader, leave=False, disable=None, unit="batch"))


def fit(
    learner: Learner,
    batches_of_epoch: Callable[[random.Random], Sequence],
    prepare: Callable[[Any], Example],
    epochs: int,
    seed: int,
    checkpoint: tuple[Path, str] | None = None,
    pace: float = 1.0,
) -> None:
    """A checkpoint is a file and the name of the job, and is saved after each epoch.

    `pace` scales the learning rates.
    """
    groups = [{"params": part.parameters(), "peak": pace * rate} for part, rate in learner.rates()]
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    progress = Progress(checkpoint[1] if checkpoint else "")
    if checkpoint and checkpoint[0].exists():
        progress = restore_checkpoint(*checkpoint, learner, optimiser)
        log.info("Resuming after epoch %d", progress.epochs_done)
    for epoch in range(progress.epochs_done, epochs):
        batches, losses = batches_of_epoch(random.Random(f"{seed}/{epoch}")), []
        learner.train()
        for step, example in enumerate(learner.examples(prepare, batches)):
            done = (epoch + (step + 0.5) / len(batches)) / epochs
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(done / _WARM_UP, 1 - done)
            optimiser.zero_grad()
            loss = learner.loss(example)
            loss.backward()
            nn.utils.clip_grad_norm_(learner.parameters(), _GRADIENT_LIMIT)
            optimiser.step()
            losses.append(loss.detach())
        progress.epochs_done = epoch + 1
        if checkpoint:
            save_checkpoint(checkpoint[0], progress, learner, optimiser)
        log.debug("Epoch %d: loss %.3f", epoch + 1, torch.stack(losses).mean())
    learner.eval()


def _give_way(_: int) -> None:
    """To the process that drives the GPU, which every step waits for."""
    os.nice(5)
