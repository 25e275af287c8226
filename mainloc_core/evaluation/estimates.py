"""Shares of a whole, with 95% intervals, from a simple or a stratified sample of it."""

import math
from collections.abc import Sequence

import numpy as np

from mainloc_core.arrays import Flags, Floats

Stratum = tuple[bool, int]  # whether its rows were exported with a place in China, and their number
_Z, _DRAWS = 1.96, 20_000
# The lower end supposes one more miss in each stratum, and the upper end one more hit. For one
# stratum that is the Clopper-Pearson interval, and it allows for errors too rare to have been seen.
_ENDS = ((0.025, (0, 1, 0)), (0.975, (1, 0, 0)))


class Sample:
    """A row stands for an equal part of its stratum, or for itself if the strata are None."""

    def __init__(self, strata: Sequence[Stratum | None]) -> None:
        self.is_stratified = any(strata)
        self.weights: Floats = np.ones(len(strata))
        self._strata = []
        for stratum in dict.fromkeys(strata):
            members = np.array([each == stratum for each in strata])
            size = max(stratum[1] if stratum else 0, int(members.sum()))
            self.weights[members] = size / members.sum()
            self._strata.append((members, size))

    def share(self, hits: Flags, among: Flags) -> float | None:
        total = self.weights[among].sum()
        return float(self.weights[hits & among].sum() / total) if total else None

    def interval(self, hits: Flags, among: Flags) -> tuple[float, float]:
        if not self.is_stratified:
            return _wilson_interval(int((hits & among).sum()), int(among.sum()))
        outcomes = np.array([hits & among, ~hits & among, ~among])
        low, high = (float(np.quantile(self._draws(outcomes, more), end)) for end, more in _ENDS)
        return low, high

    def _draws(self, outcomes: Flags, supposed: tuple[int, ...]) -> Floats:
        """The share in many wholes, whose unseen rows are drawn in the light of the seen ones."""
        random, totals = np.random.default_rng(0), np.zeros((_DRAWS, len(outcomes)))
        for members, size in self._strata:
            seen = outcomes[:, members].sum(axis=1)
            chances = random.dirichlet(seen + supposed, _DRAWS)
            totals += seen + random.multinomial(size - seen.sum(), chances)
        return totals[:, 0] / (totals[:, 0] + totals[:, 1])


def _wilson_interval(hits: int, count: int) -> tuple[float, float]:
    centre, spread = hits + _Z**2 / 2, _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    return (centre - spread) / (count + _Z**2), (centre + spread) / (count + _Z**2)
