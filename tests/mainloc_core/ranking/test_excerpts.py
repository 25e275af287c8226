import pytest

from mainloc_core.archive.articles import Texts
from mainloc_core.model.locator import shared_locator
from tests.support import default_model

FILLER = "很长" * 100


@pytest.mark.parametrize(
    ("title", "body", "excerpt"),
    [
        (
            "灯会开幕",
            "昨晚很热闹。记者看到，洛阳市挂满了灯！人很多。",
            "记者看到，洛阳市挂满了灯！",
        ),
        ("厦门下雨", "", "厦门下雨"),
        ("", "天气不错。", None),
        (
            "",
            f"{FILLER}，厦门市举行灯会，{FILLER}",
            f"{FILLER[-39:]}，厦门市举行灯会，{FILLER[:72]}",
        ),
    ],
)
def test_an_excerpt_is_the_sentence_round_the_strongest_name(title, body, excerpt):
    locator, texts = shared_locator(default_model()), Texts()
    texts.add("先到南京", "南京的另一篇。")
    texts.add(title, body)
    answers = locator.rank(texts, locator.tag(texts), with_excerpts=True).table
    assert answers["excerpt"][1].as_py() == excerpt
