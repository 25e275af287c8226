"""The tagger by itself: the spans and types of a text's entities."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import pandas as pd
import torch

from mainloc_core.api import text_batches
from mainloc_core.errors import UsageError
from mainloc_core.model.choice import DEVICES
from mainloc_core.model.folder import ModelFolder, model_location
from mainloc_core.model.networks import Model, choose_device
from mainloc_core.storage import Location
from mainloc_core.tagging.tagger import Tagger
from mainloc_core.text.articles import ArticleText
from mainloc_core.text.markup import offset_map


class Entity(NamedTuple):
    """`text` is the title or body as it was given, from `start` up to `end`."""

    article: int
    field: str
    text: str
    type: str
    start: int
    end: int


def tag(
    texts: str | Iterable[str | None], *, model: Location = "paper", device: str = "auto"
) -> pd.DataFrame:
    """A row for each entity in one text or many: `article`, `text`, `type`, `start` and `end`.

    `article` is the text's position, or its index in a Series.
    """
    if isinstance(texts, pd.DataFrame | dict | bytes) or not isinstance(texts, Iterable):
        raise UsageError("tag takes a text, or a list or Series of texts, such as frame['body']")
    listed = [texts] if isinstance(texts, str) else list(texts)
    given = pd.Series(listed, texts.index if isinstance(texts, pd.Series) else None, dtype=object)
    bodies = given.where(given.notna(), "")
    for position, body in enumerate(bodies):
        if not isinstance(body, str):
            raise UsageError(f"the item at position {position} is {type(body).__name__}, not text")
    entities = entities_in(full_tagger(model, device), (("", body) for body in bodies))
    table = pd.DataFrame(entities, columns=Entity._fields).drop(columns="field")
    table = table.astype({"article": int, "text": str, "type": str, "start": int, "end": int})
    return table.assign(article=given.index.to_flat_index()[table["article"]])


def full_tagger(model: Location, device: str) -> Tagger:
    """A model's tagger, unless it learned with a ranker to read only round known names."""
    if device not in DEVICES:
        raise UsageError(f"there is no device {device}; give auto, cpu or cuda")
    folder = ModelFolder.read(model_location(model))
    meta = folder.meta
    if meta.cascade or (meta.ranker and meta.tagger.encoder == "window"):
        raise UsageError(
            f"model {meta.name} has no full tagger: it only judges the names that the "
            "gazetteer finds. Give paper, or a folder that `train tagger` wrote"
        )
    return Model.load(folder, choose_device(device)).tagger


def entities_in(tagger: Tagger, articles: Iterable[tuple[str, str]]) -> Iterator[Entity]:
    """Of titles and bodies, in order. Markup and white space are read as `locate` reads them."""
    before = 0
    # As a list of one paragraph, a text that looks like a saved list is not unpacked.
    for texts in text_batches(([title], [body]) for title, body in articles):
        text, maps = ArticleText.tidied(texts.plain), cache(offset_map)
        with torch.inference_mode():
            spans = tagger.entities(text)
        firsts, lasts = text.to_spaced(spans.starts), text.to_spaced(spans.ends - 1)
        fields = text.spaced.part_at(firsts)
        origins = text.spaced.starts[fields]
        columns = (fields, firsts - origins, lasts + 1 - origins, spans.types)
        for field, start, end, kind in zip(*(column.tolist() for column in columns), strict=True):
            given = texts.given[field]
            start, end = maps(given)(start, end)
            article, name = before + field // 2, ("title", "body")[field % 2]
            yield Entity(article, name, given[start:end], tagger.config.types[kind], start, end)
        before += len(texts)
