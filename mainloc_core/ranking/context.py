"""What stands round each mention: kinds of word, a longer word that holds it, and sentence ends."""

from functools import cache, cached_property

import numpy as np

from mainloc_core.arrays import Flags, Ints
from mainloc_core.gazetteer.matching import NameFinder
from mainloc_core.gazetteer.places import DATA, data_rows
from mainloc_core.ranking.mentions import FAR, Mentions
from mainloc_core.text.folding import BOUNDARY, CODE_COUNT, fold_codes, pair_numbers
from mainloc_core.text.words import LONGER_WORDS

_LOOKED_BACK, _LOOKED_AHEAD = 10, 4  # characters
_BUCKETS = 1 << 20
_MARGIN, _LONGEST_HELD_NAME = 2, 3


class Context:
    """Each array has a value for each mention. Kinds of word are bits: see `word_kinds`."""

    def __init__(self, mentions: Mentions) -> None:
        self._mentions, self._hits, self._codes = mentions, mentions.hits, mentions.text.codes
        self._part_starts = mentions.text.starts[mentions.parts]
        self._part_ends = mentions.text.ends[mentions.parts]

    @cached_property
    def _kinds_after(self) -> Ints:
        return self._kinds_at(self._hits.ends + np.arange(_LOOKED_AHEAD + 1)[:, None])

    @cached_property
    def _kinds_before(self) -> Ints:
        return self._kinds_at(self._hits.starts + np.arange(-_LOOKED_BACK, 1)[:, None])

    @cached_property
    def next_word(self) -> Ints:
        return self._kinds_after[0]

    @cached_property
    def later_words(self) -> Ints:
        return np.bitwise_or.reduce(self._kinds_after[1:])

    @cached_property
    def last_word(self) -> Ints:
        return self._kinds_before[-1] | self._kinds_before[-2]

    @cached_property
    def earlier_words(self) -> Ints:
        return np.bitwise_or.reduce(self._kinds_before)

    @cached_property
    def longer_word(self) -> Ints:
        """The row of longer_words.tsv with a word that holds the name, counting from 1, or 0."""
        finder, rows = _longer_words()
        short = np.flatnonzero(self._mentions.lengths <= _LONGEST_HELD_NAME)
        offsets = np.arange(-_MARGIN, _LONGEST_HELD_NAME + _MARGIN)
        windows = self._codes.take(self._hits.starts[short, None] + offsets, mode="wrap")
        windows[:, -1] = ord(BOUNDARY)
        words = finder.find(windows.ravel())
        window, start = np.divmod(words.starts, len(offsets))
        name_end = _MARGIN + self._mentions.lengths[short[window]]
        holds = (start <= _MARGIN) & (start + words.ends - words.starts >= name_end)
        found = np.zeros(len(self._mentions), dtype=np.int8)
        found[short[window[holds]]] = rows[words.names[holds]]
        return found

    @cached_property
    def _stops(self) -> Ints:
        return np.flatnonzero(self._codes == ord("。"))

    @cached_property
    def _stops_before(self) -> Ints:
        return np.searchsorted(self._stops, self._hits.starts)

    @property
    def sentences_before(self) -> Ints:
        at_start = np.searchsorted(self._stops, self._mentions.text.starts)
        return self._stops_before - at_start[self._mentions.parts]

    @property
    def in_unfinished_end(self) -> Flags:
        """After the last full stop, where a site's footer is."""
        at_end = np.searchsorted(self._stops, self._mentions.text.ends)
        return self._stops_before == at_end[self._mentions.parts]

    @property
    def licence_distance(self) -> Ints:
        """To the nearest ICP, as in the licence number that a site must show in its footer."""
        codes, starts = self._codes, self._hits.starts
        ps = np.flatnonzero(codes == ord("p"))
        licences = np.r_[-1, ps[(codes[ps - 1] == ord("c")) & (codes[ps - 2] == ord("i"))], -1]
        after = np.searchsorted(licences[:-1], starts)
        nearest = np.stack([licences[after - 1], licences[after]])
        is_own = (nearest >= self._part_starts) & (nearest < self._part_ends)
        return np.where(is_own, np.abs(nearest - starts), FAR).min(axis=0).clip(max=FAR)

    def _kinds_at(self, positions: Ints) -> Ints:
        """[offset, mention]: of the words that start at each of the positions but the last."""
        codes = self._codes.take(positions.clip(self._part_starts - 1, self._part_ends))
        singles, pairs = _kind_tables()
        return singles.take(codes[:-1]) | pairs.take(pair_numbers(codes[:-1], codes[1:], _BUCKETS))


@cache
def word_kinds() -> dict[str, int]:
    """The bit of each kind of word."""
    return {row[0]: 1 << bit for bit, row in enumerate(data_rows(DATA / "context_words.tsv"))}


@cache
def _kind_tables() -> tuple[Ints, Ints]:
    singles, pairs = np.zeros(CODE_COUNT, dtype=np.uint16), np.zeros(_BUCKETS, dtype=np.uint16)
    for kind, words in data_rows(DATA / "context_words.tsv"):
        ones, twos = (
            fold_codes("".join(word for word in words.split() if len(word) == length))
            for length in (1, 2)
        )
        singles[ones] |= word_kinds()[kind]
        pairs[pair_numbers(twos[::2], twos[1::2], _BUCKETS)] |= word_kinds()[kind]
    return singles, pairs


@cache
def _longer_words() -> tuple[NameFinder, Ints]:
    rows = [words.split() for _, words in data_rows(LONGER_WORDS)]
    numbers = np.repeat(np.arange(1, len(rows) + 1), list(map(len, rows)))
    return NameFinder([word for row in rows for word in row]), numbers
