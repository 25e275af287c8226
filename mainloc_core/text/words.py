"""How strongly two characters belong together in an ordinary word, such as 美容 in 在美容院."""

from functools import cache
from pathlib import Path

import numpy as np

from mainloc_core.arrays import Ints
from mainloc_core.text.folding import Codes, fold_codes, pair_numbers

WORD_PAIRS = Path(__file__).parent / "word_pairs.tsv"
LONGER_WORDS = Path(__file__).parent / "longer_words.tsv"  # those that hold a place's name
_BUCKETS = 1 << 23


def pair_strengths(codes: Codes, positions: Ints) -> Ints:
    """For the pair that starts at each position: 0 if it is in no word, up to 3 in a common one."""
    firsts, seconds = codes.take(positions, mode="wrap"), codes.take(positions + 1, mode="wrap")
    return _strengths().take(pair_numbers(firsts, seconds, _BUCKETS))


@cache
def _strengths() -> Ints:
    table = np.zeros(_BUCKETS, dtype=np.int8)
    for line in reversed(WORD_PAIRS.read_text(encoding="utf-8").splitlines()[1:]):
        strength, pairs = line.split("\t")
        codes = fold_codes(pairs)
        table[pair_numbers(codes[::3], codes[1::3], _BUCKETS)] = int(strength)
    return table
