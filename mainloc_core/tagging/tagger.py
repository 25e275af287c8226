"""Run a trained network over text of any length, on the CPU or a GPU."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from mainloc_core.arrays import Floats, Ints
from mainloc_core.tagging.bert import token_ids
from mainloc_core.tagging.dictionary import word_matches
from mainloc_core.tagging.engine import Engine, LocalEngine, Work
from mainloc_core.tagging.network import FIRST_CHARACTER, PADDING, UNKNOWN, TaggerNetwork
from mainloc_core.tagging.pieces import Pieces, packed_layouts, padded_layouts, sentences, windows
from mainloc_core.tagging.reader import Passages
from mainloc_core.tagging.segmentation import places_in_words
from mainloc_core.tagging.tags import BEGIN, END, SINGLE, Spans, spans_of
from mainloc_core.text.folding import CODE_COUNT, JoinedText, spell

PEOPLE = ("PER", "PERSON")
# A CPU is fastest while a batch stays in its cache; a GPU wants as much as it can hold.
_BATCH_CHARACTERS = {"cpu": 4096, "cuda": 1 << 18}
_BERT_BATCH_CHARACTERS = {"cpu": 512, "cuda": 1 << 15}
_FEWEST_BATCH_CHARACTERS = 512
_MARGIN = 4  # read on each side of a span, by an encoder that cannot read one position alone

Result = TypeVar("Result")


class Tagger:
    def __init__(
        self, network: TaggerNetwork, device: str = "cpu", engine: Engine | None = None
    ) -> None:
        self.config, self.device, self.network = (
            network.config,
            torch.device(device),
            network.eval(),
        )
        self.engine = engine or LocalEngine(network, device)
        if self.config.encoder == "bert":
            self.batch_characters = _BERT_BATCH_CHARACTERS[self.device.type]
            self.ids = token_ids(self.config.base)
        else:
            self.batch_characters = _BATCH_CHARACTERS[self.device.type]
            alphabet = network.alphabet.cpu().numpy()
            self.ids = np.full(CODE_COUNT, UNKNOWN, dtype=np.int64)
            self.ids[alphabet] = FIRST_CHARACTER + np.arange(len(alphabet))

    def entities(self, text: JoinedText) -> Spans:
        """Every entity in the text."""
        tags = np.zeros(len(text.codes) + 1, dtype=np.int64)  # padding lands in the last slot
        pieces = sentences(text, self.config.longest_piece)
        for layout, found in self._run(text, pieces, lambda columns, _: Work("tags", columns)):
            tags[layout] = found
        return spans_of(tags[:-1])

    def read(self, passages: Passages) -> Floats:
        """A reader's vectors: each article's, followed by those of its mentions."""
        return self.within_memory(
            lambda: np.concatenate(
                [self.engine.run(batch) for batch in passages.in_batches(self.batch_characters)]
            )
        )

    def edge_states(self, text: JoinedText, starts: Ints, ends: Ints) -> Tensor:
        """[span, 2, size]: the encoder's states at each span's first and last character."""
        if not len(starts):
            return torch.zeros(0, 2, self.network.encoder.size)
        edges = edges_of(starts, ends)
        if self.config.encoder == "window":
            states = self._centres(self.windows_at(text, edges))
        else:
            states = self._states_within(text, windows(text, starts, ends, _MARGIN), edges)
        return torch.from_numpy(states).unflatten(0, (-1, 2))

    def place_edges(self, text: JoinedText, starts: Ints, ends: Ints) -> tuple[Floats, Floats]:
        """The chances that each span opens, and closes, a place's name or lies in a body's."""
        head = self.network.output
        states = self.edge_states(text, starts, ends).to(next(head.parameters()).device)
        chances = head(states).softmax(dim=-1).cpu().numpy()  # [span, 2, tag]
        counted = np.zeros(chances.shape[1:], dtype=chances.dtype)
        for number, kind in enumerate(map(str.upper, self.config.types)):
            first = 1 + 4 * number
            if kind.startswith("ORG"):
                counted[:, first : first + 4] = 1
            elif kind not in PEOPLE:
                counted[0, first + BEGIN] = counted[1, first + END] = counted[:, first + SINGLE] = 1
        opens, closes = (chances * counted).sum(axis=-1).T
        return opens, closes

    def windows_at(self, text: JoinedText, positions: Ints) -> Ints:
        """The ids round each position, as `encode_centres` takes them."""
        parts = text.part_at(positions)[:, None]
        around = positions[:, None] + np.arange(-self.config.reach - 1, self.config.reach + 1)
        inside = (around >= text.starts[parts]) & (around < text.ends[parts])
        return self.ids.take(text.codes.take(around, mode="clip")) * inside

    def ids_at(self, text: JoinedText, positions: Ints) -> Ints:
        """The network's numbers for the characters at some positions."""
        return self.ids.take(text.codes.take(positions))

    def word_features(self, text: JoinedText, pieces: Pieces) -> dict[str, Ints]:
        """What the network is told about each character's words, by its name in `Inputs`."""
        features = {}
        if self.config.segment_size:
            features["segments"] = _piece_by_piece(places_in_words, text, pieces)
        if self.config.dictionary_size:
            features["matches"] = _piece_by_piece(word_matches, text, pieces)
        return features

    def columns(
        self, text: JoinedText, word_features: dict[str, Ints], layout: Ints
    ) -> dict[str, Ints]:
        columns = {name: values.take(layout) for name, values in word_features.items()}
        return columns | {"characters": np.where(layout < 0, PADDING, self.ids_at(text, layout))}

    def within_memory(self, attempt: Callable[[], Result]) -> Result:
        """Halve `batch_characters` until the device has room."""
        while True:
            try:
                return attempt()
            except torch.OutOfMemoryError:
                if self.batch_characters <= _FEWEST_BATCH_CHARACTERS:
                    raise
                self.batch_characters //= 2

    def _centres(self, rows: Ints) -> Floats:
        step = self.batch_characters
        blocks = (rows[start : start + step] for start in range(0, len(rows), step))
        return np.concatenate([self.engine.run(Work("centres", {"characters": b})) for b in blocks])

    def _states_within(self, text: JoinedText, pieces: Pieces, positions: Ints) -> Floats:
        wanted = np.zeros(len(text.codes) + 1, dtype=bool)
        wanted[positions] = True
        batches = self._run(
            text,
            pieces.cut(self.config.longest_piece),
            lambda columns, layout: Work("states", columns, np.flatnonzero(wanted[layout])),
        )
        read = np.concatenate([layout[wanted[layout]] for layout, _ in batches])
        row_of = np.empty(len(text.codes), dtype=np.int32)
        row_of[read] = np.arange(len(read))
        return np.concatenate([found for _, found in batches])[row_of[positions]]

    def _layouts(self, pieces: Pieces) -> Iterator[Ints]:
        if self.config.encoder == "residual_cnn" and self.config.head == "softmax":
            return packed_layouts(pieces, self.batch_characters, gap=max(self.config.dilations))
        return padded_layouts(pieces, self.batch_characters)

    def _run(
        self, text: JoinedText, pieces: Pieces, work: Callable[[dict[str, Ints], Ints], Work]
    ) -> list[tuple[Ints, np.ndarray]]:
        features = self.word_features(text, pieces)
        return self.within_memory(
            lambda: [
                (layout, self.engine.run(work(self.columns(text, features, layout), layout)))
                for layout in self._layouts(pieces)
            ]
        )


def edges_of(starts: Ints, ends: Ints) -> Ints:
    """The first and then the last position of each span."""
    return np.stack([starts, ends - 1], axis=1).ravel()


def _piece_by_piece(feature: Callable[[str], Ints], text: JoinedText, pieces: Pieces) -> Ints:
    values = np.zeros(len(text.codes) + 1, dtype=np.int64)  # padding reads the last slot
    for start, end in zip(pieces.starts.tolist(), pieces.ends.tolist(), strict=True):
        values[start:end] = feature(spell(text.codes[start:end]))
    return values
