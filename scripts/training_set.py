"""The articles that the shipped rankers learn from: DATA's, with this project's own labels."""

import random
from pathlib import Path

from mainloc_core.archive.options import ReadOptions
from mainloc_core.evaluation.labels import Labelled, read_labelled, read_unlabelled
from mainloc_core.gazetteer.places import data_rows, load_places
from mainloc_core.training.corpus import read_sentences
from mainloc_core.training.ranker import RankerData

LABELS = Path(__file__).parent.parent / "training_data"
CORPORA = ["msra", "people_daily_199801", "weibo", "uner_gsdsimp"]
HELD_OUT_GOLD, HELD_OUT_HEADLINES = 1000, 300


def training_set(data: Path, for_reader: bool = False) -> RankerData:
    """The model-written articles are there twice, since real news has too few of their traps.

    The reader's adapter has seen DATA's labels, so for it only others are held out. It also has
    labels of its own, for articles that the finished quick model is unsure of.
    """
    pools = [str(data / "pool"), str(data / "wide_pool")]
    pool = {article.id: article for article in read_unlabelled(pools, ReadOptions())}
    gold_files = [str(data / "gold" / f"{name}.jsonl.gz") for name in ("train", "wide_train")]
    gold = read_labelled(gold_files, ReadOptions())

    def own(name: str) -> list[Labelled]:
        rows = data_rows(LABELS / f"{name}_labels.tsv")
        return [_labelled(pool[id_], *labels) for id_, *labels in rows]

    chosen, hard, drawn, headlines = map(own, ("subject", "pool", "calibration", "headline"))
    if for_reader:
        hard, drawn = hard + own("unsure"), drawn + own("unsure_calibration")
    headlines = [headline._replace(id=f"{headline.id}/headline", body="") for headline in headlines]
    for articles in (gold, headlines):
        random.Random(0).shuffle(articles)
    held_out = [
        *drawn,
        *([] if for_reader else gold[:HELD_OUT_GOLD]),
        *headlines[:HELD_OUT_HEADLINES],
    ]
    invented = [
        Labelled(f"{kind}/{row}", title, body, _places(answers))
        for row, (answers, kind, title, body) in enumerate(
            data_rows(LABELS / "invented_articles.tsv")
        )
    ]
    labelled_ids = {article.id for article in (*chosen, *hard, *drawn)}
    corpora = (data / "ner" / corpus / "train.jsonl.gz" for corpus in CORPORA)
    return RankerData(
        labelled=gold[HELD_OUT_GOLD:],
        extra=[*chosen, *hard, *headlines[HELD_OUT_HEADLINES:], *invented, *invented],
        held_out=held_out,
        unlabelled=[article for article in pool.values() if article.id not in labelled_ids],
        tagged=[sentence for corpus in corpora for sentence in read_sentences(str(corpus))],
    )


def _labelled(article: Labelled, answers: str, subjects: str | None = None) -> Labelled:
    listed = None if subjects is None else _places(subjects)
    return article._replace(answers=_places(answers), subjects=listed)


def _places(labels: str) -> tuple[int, ...]:
    return tuple(load_places().number[label] for label in labels.split())
