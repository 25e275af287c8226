"""Fusion by hand, for a runner that would hold each step's whole output before the next."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import apache_beam as beam


class Fused(beam.DoFn):
    """Passes each element through every step before it takes another."""

    def __init__(self, steps: Iterable[beam.DoFn]) -> None:
        self._steps = list(steps)

    def setup(self) -> None:
        for step in self._steps:
            step.setup()

    def start_bundle(self) -> None:
        for step in self._steps:
            step.start_bundle()

    def process(self, element: Any) -> Iterator[Any]:
        elements: Iterable[Any] = [element]
        for step in self._steps:
            elements = chain.from_iterable(map(step.process, elements))
        yield from elements
