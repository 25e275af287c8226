"""The articles that the shipped rankers learn from: DATA's, with this project's own labels."""

import gzip
import hashlib
import random
from pathlib import Path

from mainloc_core.archive.options import ReadOptions
from mainloc_core.errors import UsageError
from mainloc_core.evaluation.labels import Labelled, read_labelled, read_unlabelled
from mainloc_core.gazetteer.places import data_rows, load_places
from mainloc_core.training.corpus import Sentence, read_sentences
from mainloc_core.training.course import Course
from mainloc_core.training.frames import Frame
from mainloc_core.training.lessons import lessons_of

LABELS = Path(__file__).parent.parent / "training_data"
SOURCES = LABELS / "sources.tsv"
CORPORA = ["msra", "people_daily_199801", "weibo", "uner_gsdsimp", "cluener2020"]
HELD_OUT = {"gold": 1000, "headline": 300, "old": 300, "clause": 200}


def digest_of_text(path: Path) -> str:
    """Of the text, however it was compressed."""
    with gzip.open(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_sources(data: Path) -> None:
    for name, digest in data_rows(SOURCES):
        if not (data / name).is_file() or digest_of_text(data / name) != digest:
            raise UsageError(f"{data / name} is missing, or is not the file that {SOURCES} lists")


def corpus_files(data: Path) -> list[Path]:
    return [data / "ner" / corpus / "train.jsonl.gz" for corpus in CORPORA]


def tagged_corpus(data: Path) -> list[Sentence]:
    return [sentence for path in corpus_files(data) for sentence in read_sentences(str(path))]


def shipped_course(data: Path) -> Course:
    """The old articles are there twice, since there are few."""
    pools = [str(data / name) for name, _ in data_rows(SOURCES) if "pool/" in name]
    pool = {article.id: article for article in read_unlabelled(pools, ReadOptions())}
    names = ("subject", "pool", "unsure", "calibration", "headline", "old", "clause")
    sets = {
        name: [_labelled(pool, *row) for row in data_rows(LABELS / f"{name}_labels.tsv")]
        for name in names
    }
    sets["headline"] = [article._replace(body="") for article in sets["headline"]]
    gold = [str(data / "gold" / f"{name}.jsonl.gz") for name in ("train", "wide_train")]
    sets["gold"] = read_labelled(gold, ReadOptions())
    held_out = sets.pop("calibration")
    for name, count in HELD_OUT.items():
        random.Random(0).shuffle(sets[name])
        held_out += sets[name][:count]
        del sets[name][:count]
    invented = [
        Labelled(kind, title, body, _places(answers), year=int(year))
        for answers, kind, year, title, body in data_rows(LABELS / "invented_articles.tsv")
    ]
    unseen = {article.id for article in held_out}
    learned = [each for some in (*sets.values(), sets["old"]) for each in some]
    unlabelled = [article for article in pool.values() if article.id not in unseen]
    random.Random(0).shuffle(unlabelled)
    return Course(
        labelled=lessons_of([each for each in learned if each.id not in unseen] + invented),
        held_out=lessons_of(held_out),
        unlabelled=lessons_of(unlabelled),
        frames=[
            Frame(tuple(answers.split()), text)
            for answers, _, text in data_rows(LABELS / "frames.tsv")
        ],
    )


def _labelled(
    pool: dict[str, Labelled], key: str, answers: str, subjects: str | None = None
) -> Labelled:
    """The key is an article's id, and for a clause of its body also @start:end."""
    id_, _, span = key.partition("@")
    article = pool[id_]
    if span:
        start, end = map(int, span.split(":"))
        article = article._replace(id=key, title="", body=article.body[start:end], outlet=None)
    listed = None if subjects is None else _places(subjects)
    return article._replace(answers=_places(answers), subjects=listed)


def _places(labels: str) -> tuple[int, ...]:
    return tuple(load_places().number[label] for label in labels.split())
