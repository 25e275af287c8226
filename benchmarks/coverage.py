"""Simulate how often the intervals of `evaluate` hold the truth: python -m benchmarks.coverage"""

import argparse
from typing import NamedTuple

import numpy as np

from mainloc_core.analysis.sampling import PLACED_ODDS
from mainloc_core.evaluation.checks import Check
from mainloc_core.evaluation.labels import Labelled
from mainloc_core.evaluation.scores import estimates_of
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.places import load_places

# A kind of row: the answer, the true place, and whether the topic is right.
_PLACED = (
    ("厦门市", "厦门市", True),
    ("厦门市", "福州市", True),
    ("厦门市", "-", True),
    ("厦门市", "厦门市", False),
)
_UNPLACED = (("-", "-", True), ("-", "厦门市", True))


class Archive(NamedTuple):
    """How many rows there are of each kind."""

    right: int
    misplaced: int
    needlessly_placed: int
    off_topic: int
    placeless: int
    missed: int


ARCHIVES = {
    "usual": Archive(42_000, 2_000, 1_500, 4_500, 48_000, 2_000),
    "rare misses": Archive(49_500, 200, 200, 100, 49_700, 300),
    "few placed": Archive(4_000, 300, 300, 400, 94_000, 1_000),
    "nearly all placed": Archive(85_000, 4_000, 3_000, 5_000, 2_000, 1_000),
    "poor": Archive(25_000, 10_000, 5_000, 10_000, 35_000, 15_000),
    "small": Archive(250, 15, 10, 25, 280, 20),
}


def coverage_of(archive: Archive, checked: int, trials: int) -> dict[str, tuple[float, float]]:
    """For each estimate, the share of intervals that hold the truth, and their relative width."""
    placed, unplaced = archive[: len(_PLACED)], archive[len(_PLACED) :]
    total = archive.right + archive.misplaced + archive.missed
    truths = {
        "precision": round(100 * archive.right / sum(placed), 1),
        "recall": round(100 * archive.right / total, 1),
        "corrected_total": total,
    }
    odds = PLACED_ODDS * sum(placed)
    of_placed = min(round(checked * odds / (odds + sum(unplaced))), checked - 1)
    strata = ((_PLACED, placed, of_placed), (_UNPLACED, unplaced, checked - of_placed))
    random, results = np.random.default_rng(0), []
    for _ in range(trials):
        rows = [
            row
            for kinds, counts, size in strata
            for kind, drawn in zip(
                kinds, random.multivariate_hypergeometric(counts, size), strict=True
            )
            for row in [_row(*kind, sum(counts))] * drawn
        ]
        found = estimates_of(rows)
        ends = [(found[name]["low"], truth, found[name]["high"]) for name, truth in truths.items()]
        results.append([(low <= truth <= high, (high - low) / truth) for low, truth, high in ends])
    return dict(zip(truths, map(tuple, np.mean(results, axis=0).tolist()), strict=True))


def _row(answer: str, truth: str, is_on_topic: bool, stratum_size: int) -> Labelled:
    exported, place = (load_places().areas[place_named(name)] for name in (answer, truth))
    return Labelled(
        "", "", "", (), check=Check(exported, 1, place, is_on_topic, True, stratum_size)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials = parser.parse_args().trials
    for name, archive in ARCHIVES.items():
        for checked in (50, 200):
            found = coverage_of(archive, checked, trials).items()
            figures = (f"{each} {held:.1%} (width {width:.2f})" for each, (held, width) in found)
            print(f"{name}, {checked} checked:", ", ".join(figures), flush=True)


if __name__ == "__main__":
    main()
