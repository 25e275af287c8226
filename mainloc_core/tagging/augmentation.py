"""Teach a tagger today's place names by swapping them into tagged sentences."""

import random
from collections.abc import Sequence

from mainloc_core.gazetteer.names import ABBREVIATED, KINDS, SHORT, known_names
from mainloc_core.tagging.corpus import Sentence
from mainloc_core.text import fold

_PLACE_KINDS = ("official", "short", "former", "nicknames", "towns", "zones", "foreign_places")
_PEOPLE_NAMED_AFTER_PLACES = 0.15


def with_swapped_names(corpus: Sequence[Sentence], seed: int) -> list[Sentence]:
    """Copies of the sentences with other places, and with people called 赵宁波 and the like."""
    draw, known = random.Random(seed), known_names()
    kinds = {KINDS.index(kind) for kind in _PLACE_KINDS}
    places = [name for name, readings in known.items() if kinds & {*readings.values()}]
    given_names = [name for name in places if len(name) == 2 and SHORT in known[name].values()]

    def swap(name: str, kind: str) -> str:
        readings = known.get(fold(name), {})
        if kind == "LOC" and readings and ABBREVIATED not in readings.values():
            return draw.choice(places)
        if kind == "PER" and len(name) in (2, 3) and draw.random() < _PEOPLE_NAMED_AFTER_PLACES:
            return name[0] + draw.choice(given_names)
        return name

    copies = []
    for sentence in corpus:
        text, entities, copied = "", [], 0
        for start, end, kind in sorted(sentence.entities):
            text += sentence.text[copied:start]
            name = swap(sentence.text[start:end], kind)
            entities.append((len(text), len(text) + len(name), kind))
            text, copied = text + name, end
        text += sentence.text[copied:]
        if text != sentence.text:
            copies.append(Sentence(text, entities))
    return copies
