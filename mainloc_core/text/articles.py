"""A batch of articles in the one form that a model reads, however untidy they came."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mainloc_core.arrays import Ints
from mainloc_core.text.folding import JoinedText


class GivenArticles(NamedTuple):
    """All that a model is told."""

    fields: Sequence[str]  # each title, and then its body
    homes: Ints  # the place of each one's outlet, or nowhere
    years: Ints  # of publication, or 0


@dataclass(frozen=True)
class ArticleText(JoinedText):
    """Folded and without white space, so that wrapping and the like change nothing.

    Article n has the fields 2n, its title, and 2n + 1, its body, and those are its parts too.
    But where titles are glued, the first part is empty and the second holds both fields.
    """

    glues_titles: bool
    field_bounds: tuple[Ints, Ints]
    spaced: JoinedText  # the fields, character for character
    dropped: Ints  # for each character left out, the position of the next one that was kept

    @classmethod
    def tidied(cls, fields: Sequence[str], glues_titles: bool = False) -> "ArticleText":
        spaced = JoinedText.of(fields)
        kept = spaced.codes != ord(" ")
        if glues_titles:
            kept[spaced.ends[::2]] = False
        left_out = np.flatnonzero(~kept)
        starts, ends = (at - np.searchsorted(left_out, at) for at in (spaced.starts, spaced.ends))
        bounds = starts.copy(), ends.copy()
        if glues_titles:
            starts[1::2] = ends[::2] = starts[::2]
        dropped = left_out - np.arange(len(left_out))
        codes = spaced.codes[kept]
        return cls(spaced.original, codes, starts, ends, glues_titles, bounds, spaced, dropped)

    def to_spaced(self, positions: Ints) -> Ints:
        """Where some characters are in `spaced` and in `original`."""
        return positions + np.searchsorted(self.dropped, positions, side="right")
