"""Read the opening of each article with a BERT tagger: its title, a separator, and its body."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mainloc_core.arrays import Ints
from mainloc_core.gazetteer.matching import Hits
from mainloc_core.tagging.engine import Work
from mainloc_core.tagging.network import PADDING
from mainloc_core.tagging.tagger import Tagger, edges_of
from mainloc_core.text.articles import ArticleText
from mainloc_core.text.folding import BOUNDARY

Perform = Callable[[Work], Tensor]


class CloseReading(NamedTuple):
    mentions: Tensor  # [mention, 2 * size + 1]: both ends' states, or zeros and a 1 if not read
    articles: Tensor  # [article, 2 * size]: the state of [CLS], and the mean


def read_closely(
    tagger: Tagger, text: ArticleText, hits: Hits, perform: Perform | None = None
) -> CloseReading:
    """Training gives its own `perform`, to keep gradients."""
    starts, ends = text.field_bounds
    tokens = [_tokens(tagger, text, n) for n in range(0, len(starts), 2)]
    edges = edges_of(hits.starts, hits.ends)
    fields = np.searchsorted(starts, edges, side="right") - 1
    owners = fields >> 1
    columns = edges - starts[fields] + (fields & 1) * ((ends - starts)[2 * owners] + 1)
    is_read = np.repeat(columns[1::2] < np.array(list(map(len, tokens)))[owners[1::2]], 2)

    def read() -> CloseReading:
        size = tagger.network.encoder.size
        states, articles = torch.zeros(len(edges), size), torch.zeros(len(tokens), 2 * size)
        for chosen, characters in _batches(tokens, tagger):
            row_of = np.full(len(tokens), -1)
            row_of[chosen] = np.arange(len(chosen))
            wanted = np.flatnonzero(is_read & (row_of[owners] >= 0))
            rows = row_of[owners[wanted]] * characters.shape[1] + columns[wanted]
            work = Work("reading", {"characters": characters}, rows)
            found = perform(work) if perform else torch.from_numpy(tagger.engine.run(work))
            states[wanted], *summaries = found.split([len(wanted), len(chosen), len(chosen)])
            articles[chosen] = torch.cat(summaries, dim=1)
        unread = torch.from_numpy(~is_read[::2, None])
        return CloseReading(torch.cat([states.view(-1, 2 * size), unread], dim=1), articles)

    return tagger.within_memory(read)


def _tokens(tagger: Tagger, text: ArticleText, title: int) -> Ints:
    (starts, ends), longest = text.field_bounds, tagger.config.longest_piece
    first, second = (text.codes[starts[n] : ends[n]][:longest] for n in (title, title + 1))
    return tagger.ids[np.r_[first, ord(BOUNDARY), second][:longest]]


def _batches(tokens: list[Ints], tagger: Tagger) -> Iterator[tuple[Ints, Ints]]:
    """Articles of like length together on a GPU. A CPU gains nothing by it, so reads each alone."""
    order = np.argsort([-len(row) for row in tokens], kind="stable")
    while len(order):
        longest = len(tokens[order[0]])
        count = 1 if tagger.device.type == "cpu" else max(1, tagger.batch_characters // longest)
        chosen, order = order[:count], order[count:]
        characters = np.full((len(chosen), longest), PADDING)
        for row, article in zip(characters, chosen, strict=True):
            row[: len(tokens[article])] = tokens[article]
        yield chosen, characters
