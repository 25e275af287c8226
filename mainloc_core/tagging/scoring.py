"""Entity-level precision, recall and F1."""

from collections.abc import Sequence
from typing import Any

from mainloc_core.errors import UsageError
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.training.corpus import Sentence, join_sentences

ScoredEntity = tuple[int, int, int]


def score_tagger(
    tagger: Tagger, corpus: Sequence[Sentence], types: Sequence[str] | None = None
) -> dict[str, Any]:
    """Scores in per cent, over the chosen types together and under `by_type` for each."""
    known = tagger.config.types
    if unknown := [kind for kind in types or () if kind not in known]:
        raise UsageError(f"this tagger has no type {unknown[0]}; it has {', '.join(known)}")
    text, spans = join_sentences(corpus, known)
    true, found = (
        set(zip(*(column.tolist() for column in each), strict=True))
        for each in (spans, tagger.entities(text))
    )

    def scores(kinds: Sequence[str]) -> dict[str, float]:
        wanted = {entity for entity in true | found if known[entity[2]] in kinds}
        return _scores(true & wanted, found & wanted)

    chosen = types or known
    return {**scores(chosen), "by_type": {kind: scores([kind]) for kind in chosen}}


def _scores(true: set[ScoredEntity], found: set[ScoredEntity]) -> dict[str, float]:
    def percent(whole: float) -> float:
        return round(100 * len(true & found) / whole, 2) if whole else 0.0

    return {
        "precision": percent(len(found)),
        "recall": percent(len(true)),
        "f1": percent((len(true) + len(found)) / 2),
        "entities": len(true),
    }
