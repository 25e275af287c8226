"""Gates on what the shipped models answer. The articles are invented, and never trained on."""

import json

import pandas as pd
import pytest

from mainloc_core import divisions, locate
from mainloc_core.model.choice import ANSWERS_REVISION, ModelChoice, digest_of
from mainloc_core.model.locator import shared_locator
from mainloc_core.tagging.segmentation import word_cutter
from mainloc_core.text.folding import JoinedText
from tests.gates import answers_to, cases
from tests.support import ROOT

LONG = cases("long_articles")
PINS = json.loads((ROOT / "tests/data/pinned_answers.json").read_text(encoding="utf-8"))
FOOTER = "\n地址：北京市海淀区学院路9号 电话：010-00000000 京ICP备00000000号 版权所有"


def exact(articles):
    pairs = zip(answers_to(articles), articles["answers"], strict=True)
    return 100 * sum(answer in accepted for answer, accepted in pairs) / len(articles)


@pytest.mark.parametrize(
    ("name", "least"),
    [("long_articles", 88), ("hard_cases", 95), ("short_cases", 90), ("trap_cases", 85)],
)
def test_the_default_model_passes_its_gates(name, least):
    assert exact(cases(name)) >= least


def test_the_long_gate_fails_a_model_that_reads_only_openings():
    assert exact(LONG.assign(body=LONG["body"].str[:100])) < 65


def test_answers_change_only_with_their_revision():
    """Folders are located again when the revision rises, so a new pin needs a new revision."""
    assert digest_of(answers_to(LONG)) == PINS["default"][str(ANSWERS_REVISION)]


def test_the_paper_model_gives_its_pinned_tags():
    texts = ["".join(body.split()) for body in LONG["body"][:3]]
    text = JoinedText.of(texts)
    spans = shared_locator(ModelChoice.of("paper", "cpu")).model.tagger.entities(text)
    found = [f"{text.original[start:end]}/{kind}" for start, end, kind in zip(*spans, strict=True)]
    assert " ".join(found) == PINS["paper_tags"]


@pytest.mark.parametrize(
    "untidy",
    [
        lambda a: a.assign(body=[" ".join(word_cutter().cut(body)) for body in a["body"]]),
        lambda a: a.assign(body=a["body"].str.replace("(.{19})", "\\1\r\n", regex=True)),
        lambda a: a.assign(title="", body=a["title"] + a["body"]),
    ],
    ids=["segmented", "wrapped", "glued"],
)
def test_untidy_forms_change_no_answer(untidy):
    columns = ["province", "code", "country", "confidence"]
    pd.testing.assert_frame_equal(locate(untidy(LONG))[columns], locate(LONG)[columns])


def test_a_footer_hardly_ever_changes_an_answer():
    with_footer = answers_to(LONG.assign(body=LONG["body"] + FOOTER))
    assert sum(a != b for a, b in zip(with_footer, answers_to(LONG), strict=True)) <= 3


def test_a_story_that_quotes_a_licence_number_keeps_its_place():
    story = "一家假冒网站被查，页面写着版权所有人为赣州市一家公司，备案号赣ICP备00000000号也是假的"
    assert locate(story)["city"][0] == "赣州市"


@pytest.mark.parametrize(
    ("text", "year", "then"),
    [
        ("国民党召开中常会，讨论党务改组", 1947, "无地域"),
        ("安东市民集会庆祝丰收，安东各界均派代表参加", 1948, "辽宁省"),
    ],
)
def test_the_date_says_which_reading_is_meant(text, year, then):
    dates = [f"{year}-05-01", "2024-05-01", None]
    found = locate(pd.DataFrame({"body": text, "published": dates}))
    assert found["province"][0] == then
    assert found["confidence"][1] == found["confidence"][2] != found["confidence"][0]


@pytest.mark.parametrize("shape", ["{}一家粮库深夜起火", "{}：三十名护林员领到新装备"])
def test_no_county_is_hidden(shape):
    places = divisions().drop_duplicates("short_name", keep=False).query("level == 'county'")
    places = places[places["short_name"].str.len() > 1]
    found = locate([shape.format(name) for name in places["short_name"]])
    assert (found["code"].to_numpy() == places["code"].to_numpy()).mean() >= 0.97


@pytest.mark.parametrize("shape", ["{}", "{}迎来今冬首场降雪", "一列观光小火车在{}试运行"])
def test_provinces_and_prefectures_are_known_by_their_short_names(shape):
    places = divisions().query("level != 'county'")
    found = locate([shape.format(name) for name in places["short_name"]])
    assert (found["province"].to_numpy() == places["province"].to_numpy()).mean() >= 0.96
