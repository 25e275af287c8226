"""The names found in a batch of articles, and where in its article each one stands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mainloc_core.arrays import Flags, Floats, Ints, group_max
from mainloc_core.gazetteer.matching import Hits
from mainloc_core.text.articles import ArticleText

FAR = 200  # the gap to a neighbour in another part, and the widest that is told apart
HEADING = 30  # the characters that serve as the title of an article whose title is glued
LONGEST_SHORT_TEXT = 140
_TITLE, _PROMINENT, _MIDDLE = 5.0, 3.0, 1.0


@dataclass(frozen=True)
class Mentions:
    """Each mention stands for itself, unless `repeats` lists further ones that it stands for."""

    text: ArticleText
    hits: Hits
    repeats: "Repeats | None" = None

    def __len__(self) -> int:
        return len(self.hits.starts)

    @property
    def article_count(self) -> int:
        return len(self.text.starts) // 2

    @cached_property
    def parts(self) -> Ints:
        return self.text.part_at(self.hits.starts)

    @cached_property
    def articles(self) -> Ints:
        return self.parts >> 1

    @cached_property
    def lengths(self) -> Ints:
        return self.hits.ends - self.hits.starts

    @cached_property
    def offsets(self) -> Ints:
        """From the start of its part."""
        return self.hits.starts - self.text.starts[self.parts]

    @cached_property
    def part_lengths(self) -> Ints:
        return (self.text.ends - self.text.starts)[self.parts]

    @cached_property
    def in_heading(self) -> Flags:
        return _in_heading(self.text, self.parts, self.offsets)

    @cached_property
    def gaps(self) -> Ints:
        """The gap before each mention and after the last, in characters; -1 for an overlap."""
        apart = np.where(np.diff(self.parts) > 0, FAR, self.hits.starts[1:] - self.hits.ends[:-1])
        return np.concatenate([[FAR], apart.clip(-1, FAR), [FAR]])[: len(self) + 1]

    @cached_property
    def counts(self) -> Ints:
        """How many mentions each stands for."""
        if self.repeats is None:
            return np.ones(len(self), dtype=np.int64)
        return 1 + np.bincount(self.repeats.stand_ins, minlength=len(self))

    @cached_property
    def importance(self) -> Floats:
        """Of the best zone among the mentions that each stands for."""
        own = _zone_importance(self.text, self.hits.starts)
        if self.repeats is None:
            return own
        further = _zone_importance(self.text, self.repeats.hits.starts)
        return np.maximum(own, group_max(self.repeats.stand_ins, further, len(self)))

    def in_full(self) -> tuple[Hits, Ints]:
        """Every mention in order, and which of these stands for it."""
        hits, stand_ins = self.hits, np.arange(len(self))
        if self.repeats is not None:
            hits = Hits(*map(np.concatenate, zip(hits, self.repeats.hits, strict=True)))
            stand_ins = np.concatenate([stand_ins, self.repeats.stand_ins])
        order = np.argsort(hits.starts)
        return hits.take(order), stand_ins[order]


@dataclass(frozen=True)
class Repeats:
    """Mentions that no network reads, because an earlier one of the same name stands for them."""

    hits: Hits
    stand_ins: Ints


def _in_heading(text: ArticleText, parts: Ints, offsets: Ints) -> Flags:
    return offsets < HEADING if text.glues_titles else parts & 1 == 0


def _zone_importance(text: ArticleText, positions: Ints) -> Floats:
    """A title counts most, then an opening or a close. A short post's opening is its title."""
    parts = text.part_at(positions)
    offsets, lengths = positions - text.starts[parts], (text.ends - text.starts)[parts]
    progress, short = offsets / lengths, lengths <= LONGEST_SHORT_TEXT
    edge = np.where(short, 0.3, 0.15)
    opens, closes = progress < edge, progress >= 1 - edge
    top = _in_heading(text, parts, offsets) | (short & opens)
    return np.where(top, _TITLE, np.where(opens | closes, _PROMINENT, _MIDDLE))
