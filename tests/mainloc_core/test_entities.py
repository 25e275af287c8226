import pandas as pd
import pytest

from mainloc_core import MainlocError, tag

TEXT = "昨天，一场马拉松在浙江省义乌市举行。"


def test_each_entity_has_its_article_type_and_offsets():
    rows = tag(["天气很好。", None, TEXT])
    assert list(rows) == ["article", "text", "type", "start", "end"]
    assert rows.to_numpy().tolist() == [[2, "浙江省", "LOC", 9, 12], [2, "义乌市", "LOC", 12, 15]]


def test_offsets_hold_in_the_text_as_it_was_given():
    text = " <p>😀昨天&nbsp;，一场马拉松在<b>浙江省</b>義\r\n烏市举行。</p>"
    rows = tag(text)
    assert list(rows["text"]) == ["浙江省", "義\r\n烏市"]
    assert [text[row.start : row.end] for row in rows.itertuples()] == list(rows["text"])


def test_offsets_hold_in_a_text_that_looks_like_a_list():
    assert list(tag(str([TEXT]))["start"]) == [11, 14]


def test_a_series_keeps_its_index_across_batches(monkeypatch):
    monkeypatch.setattr("mainloc_core.archive.articles.BATCH_ARTICLES", 2)
    texts = pd.Series([TEXT, pd.NA, TEXT], index=["a", "b", "c"], dtype="string")
    assert list(tag(texts)["article"]) == ["a", "a", "c", "c"]


@pytest.mark.parametrize("texts", [[], "", [None]])
def test_no_entity_gives_an_empty_table_of_the_same_types(texts):
    assert tag(texts).empty
    assert tag(texts).dtypes.to_dict() == tag(TEXT).dtypes.to_dict()


@pytest.mark.parametrize("model", ["default", "accurate"])
def test_a_model_without_a_full_tagger_is_refused(model):
    with pytest.raises(MainlocError, match=f"{model} has no full tagger.*Give paper"):
        tag(TEXT, model=model)


@pytest.mark.parametrize(
    ("texts", "message"),
    [(pd.DataFrame({"body": [TEXT]}), "Series of texts"), ([TEXT, 7], "position 1 is int")],
)
def test_what_is_not_text_is_refused(texts, message):
    with pytest.raises(MainlocError, match=message):
        tag(texts)
