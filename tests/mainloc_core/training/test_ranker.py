from collections import Counter

import numpy as np
import pytest

from mainloc_core import locate
from mainloc_core.archive.options import ReadOptions
from mainloc_core.evaluation.labels import read_labelled
from mainloc_core.gazetteer.places import NOWHERE, data_rows, load_places
from mainloc_core.model.folder import ModelFolder
from mainloc_core.model.networks import Model
from mainloc_core.ranking.ranked import Calibration
from mainloc_core.training import course, ranker
from mainloc_core.training.clauses import clauses_round_names, ordinary_words
from mainloc_core.training.corpus import Sentence
from mainloc_core.training.course import Course
from mainloc_core.training.frames import Frame
from mainloc_core.training.judging import fit_calibration
from mainloc_core.training.lessons import Lesson, given_articles, lessons_of
from mainloc_core.training.retelling import Reteller
from pipelines import cli
from pipelines.command import Exit, run
from tests.support import HARD_CASES, ROOT, save

LABELLED = read_labelled([str(HARD_CASES)], ReadOptions())


@pytest.fixture(scope="module")
def default():
    return Model.load(ModelFolder.read("default"))


def test_every_retelling_can_still_be_answered(default):
    method, number = default.method({}), load_places().number
    lessons = [
        Lesson(
            "",
            "浙江金华义乌市一家商场开业，义乌市民排起长队。",
            NOWHERE,
            {number["浙江省/金华市/义乌市"]: 1.0},
        ),
        Lesson("洛阳举办灯会", "", NOWHERE, {number["河南省/洛阳市"]: 1.0}),
        Lesson("", "潍坊晚报讯 潍坊新建三座公园。", NOWHERE, {number["山东省/潍坊市"]: 1.0}),
        Lesson("法国巴黎举办旧书节", "", NOWHERE, {number["F:FR"]: 1.0}),
    ] * 100
    retold = Reteller(method.finder, default.name_counts).retold(lessons, [], seed=0)
    candidates = method.finder.find(given_articles(retold)).candidates
    offered = {*zip(candidates.articles.tolist(), candidates.places.tolist(), strict=True)}
    assert len({lesson.best for lesson in retold}) > 100
    assert np.mean([(n, lesson.best) in offered for n, lesson in enumerate(retold)]) > 0.97
    assert any("我市" in lesson.body and lesson.home == lesson.best for lesson in retold)


def test_a_name_that_takes_an_ordinary_words_place_is_no_answer(default):
    lessons = 300 * [Lesson("", "银行今天下调存款利率", NOWHERE, {NOWHERE: 1.0})]
    retold = Reteller(default.method({}).finder, default.name_counts).retold(lessons, [], seed=0)
    changed = [each for each in retold if not each.body.startswith(lessons[0].body)]
    assert len(changed) > 10
    assert all(any(word in each.body for word in ordinary_words()) for each in changed)
    assert {each.best for each in changed} == {NOWHERE}


def test_every_shipped_frame_can_be_filled_and_answered(default):
    finder = default.method({}).finder
    rows = data_rows(ROOT / "training_data" / "frames.tsv")
    frames = [Frame(tuple(answers.split()), text) for answers, _, text in rows]
    reteller = Reteller(finder, default.name_counts)
    filled = reteller.retold([Lesson("", "无", NOWHERE, {NOWHERE: 1.0})], frames, seed=0)
    candidates = finder.find(given_articles(filled)).candidates
    offered = {*zip(candidates.articles.tolist(), candidates.places.tolist(), strict=True)}
    assert np.mean([(n, lesson.best) in offered for n, lesson in enumerate(filled)]) > 0.98


def test_each_name_gives_its_share_of_clauses_and_a_word_is_hidden_from_teachers(default):
    texts = 200 * ["会议结束了，双方表示愿意加强合作。", "我们在定远县住了三个晚上"]
    clauses = clauses_round_names(default.method({}), [Lesson("", t, NOWHERE, {}) for t in texts])
    assert Counter((each.lesson.body, each.for_teachers.body) for each in clauses) == {
        ("双方表示愿意加强合作", "双方表示愿意加强某某"): 120,
        (texts[1], texts[1]): 12,
    }


def test_teachers_and_a_tagged_corpus_train_a_ranker_and_its_tagger(default, monkeypatch):
    monkeypatch.setattr(course, "_FEWEST_STEPS", 60)
    lessons, tagged = lessons_of(LABELLED), [Sentence("我在厦门开会", [(2, 4, "LOC")])]
    data = Course(lessons, held_out=lessons, unlabelled=lessons, tagged=tagged)
    trained = ranker.train_ranker(default, "places", data, 1, 0, teachers=1)
    assert trained.meta.training["ranker"]["held_out_exact"] > 70
    assert (
        trained.packed().files["tagger.safetensors"] != default.packed().files["tagger.safetensors"]
    )


def test_held_out_labels_are_never_learned_and_set_the_confidence(tmp_path, monkeypatch):
    """They say the opposite of the others, so a model should get them wrong, and know it."""
    monkeypatch.setattr(course, "_FEWEST_STEPS", 40)
    monkeypatch.setattr(course.Reteller, "retold", lambda self, lessons, *_: lessons)
    rows = [{"title": "洛阳举办灯会", "body": "", "answers": ["河南省/洛阳市"]}]
    labelled = save(tmp_path / "labelled.jsonl", 20 * rows)
    held_out = save(tmp_path / "held_out.jsonl", 200 * [rows[0] | {"answers": ["-"]}])
    flags = ["--labelled", labelled, "--held-out", held_out, "--output", tmp_path / "model"]
    assert run(cli.main, ["train", "ranker", "--allow-worse", *map(str, flags)]) == Exit.DONE
    answer = locate("洛阳举办灯会", model=tmp_path / "model").iloc[0]
    assert answer["city"] == "洛阳市"
    assert answer["confidence"] < 0.2


def test_the_tenth_that_is_held_out_is_not_also_learned():
    lessons = lessons_of(LABELLED)
    split = Course.holding_out_a_tenth(lessons, seed=0)
    assert len(split.held_out) == 6
    assert sorted(each[:2] for each in [*split.labelled, *split.held_out]) == sorted(
        each[:2] for each in lessons
    )


def test_training_that_does_harm_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(course, "_FEWEST_STEPS", 20)
    flags = ["--labelled", str(HARD_CASES), "--output", str(tmp_path / "model")]
    assert run(cli.main, ["train", "ranker", *flags]) != Exit.DONE
    message = capsys.readouterr().err
    assert "bundled cases" in message and "--aliases" in message
    assert not (tmp_path / "model").exists()


def test_a_label_keeps_its_best_answer_when_places_are_moved():
    lesson = lessons_of([LABELLED[0]._replace(answers=(5, 6, 7))])[0]
    assert lesson.moved(lambda place: 9 if place < 7 else place).answers == {9: 1.0, 7: 0.0}


def test_calibration_recovers_a_known_distortion():
    draw = np.random.default_rng(0)
    best = draw.uniform(0.3, 1, 50_000)
    right = draw.random(len(best)) < Calibration(0.5, 0.8)(best)
    assert fit_calibration(best, right) == pytest.approx((0.5, 0.8), abs=0.05)
