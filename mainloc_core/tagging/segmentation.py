"""Each character's place in its word, by jieba."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from mainloc_core.arrays import Ints, offsets_of
from mainloc_core.tagging.tags import Spans, tags_of


@cache
def word_cutter() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba

    cutter = jieba.Tokenizer()
    # Left to itself, jieba logs and loads a marshalled cache from the shared temporary folder.
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    return cutter


def places_in_words(text: str) -> Ints:
    """1 to 4 for each character: it begins, is inside, ends or is the whole of a word."""
    bounds = offsets_of(np.fromiter(map(len, word_cutter().cut(text)), dtype=np.int64))
    return tags_of(Spans(bounds[:-1], bounds[1:], np.zeros_like(bounds[1:])), len(text))
