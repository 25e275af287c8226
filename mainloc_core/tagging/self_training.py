"""Make more training sentences by letting a trained tagger tag plain text."""

from collections.abc import Sequence

from mainloc_core.tagging.corpus import Sentence
from mainloc_core.tagging.pieces import sentences
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.text import JoinedText


def tagged_by(teacher: Tagger, texts: Sequence[str]) -> list[Sentence]:
    """The sentences in which the teacher finds something. The others teach little."""
    text = JoinedText.of(texts)
    pieces, spans = sentences(text, teacher.config.longest_piece), teacher.entities(text)
    homes = pieces.take(pieces.starts.searchsorted(spans.starts, "right") - 1)
    entities: dict[tuple[int, int], list[tuple[int, int, str]]] = {}
    for first, last, start, end, kind in zip(*(c.tolist() for c in (*homes, *spans)), strict=True):
        if end <= last:  # without a CRF, tags can run on into the next sentence
            entity = (start - first, end - first, teacher.config.types[kind])
            entities.setdefault((first, last), []).append(entity)
    return [Sentence(text.original[first:last], found) for (first, last), found in entities.items()]
