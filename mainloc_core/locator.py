"""One loaded model, ready to answer batches of articles."""

from typing import Any

import pyarrow as pa
import torch

from mainloc_core import schema
from mainloc_core.archive.articles import Texts
from mainloc_core.gazetteer.lexicon import Aliases
from mainloc_core.model import Model
from mainloc_core.model_folder import ModelFolder
from mainloc_core.ranking.answers import answer_table
from mainloc_core.ranking.mentions import Mentions
from mainloc_core.ranking.ranked import Calibration, Ranked
from mainloc_core.text import JoinedText


class Locator:
    def __init__(self, folder: ModelFolder, device: str, aliases: Aliases) -> None:
        self.label, self.device = folder.label, device
        self.model = Model.load(folder, device)
        self.method: Any = self.model.method(aliases)

    @torch.inference_mode()
    def tag(self, texts: Texts) -> Mentions:
        return self.method.tag(JoinedText.of(texts.plain))

    @torch.inference_mode()
    def rank(self, texts: Texts, mentions: Mentions, candidate_count: int = 0) -> pa.Table:
        """The answer columns and `model`, with a row for each article."""
        candidates, inputs = self.method.prepare(mentions)
        scores, strengths = (values.numpy() for values in self.model.ranker(inputs))
        ranked = Ranked.of(candidates, scores, strengths, Calibration(*self.model.meta.calibration))
        answers = answer_table(ranked, texts.given, candidate_count)
        return answers.append_column(schema.MODEL, pa.repeat(self.label, len(answers)))
