import random
import zipfile

import pandas as pd
import pytest

from mainloc_core import MainlocError, count, divisions
from mainloc_core.analysis import rows
from tests.folders import folder_of, mainloc, row
from tests.support import ROOT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    given_rows = [
        row("思明区", "2024-01-31 23:59", title="海水污染", story="reprinted"),
        row("厦门市", "2024-01-05", title="海水污染续", story="reprinted"),
        row("厦门市", "2024-04-01 00:00", title="马拉松"),
        row("北京市", "2024-04-02", also="福建省/厦门市/思明区;福建省/厦门市/湖里区;北京市/朝阳区"),
        row("仙桃市"),
        row("福建省", also="福建省/福州市"),
        row("福州市", None),
        row("台北市"),
        row("F:US"),
        row("-"),
    ]
    return folder_of(tmp_path_factory.mktemp("panel") / "out", given_rows)


def filled(panel, *columns):
    return panel.loc[panel["articles"] > 0, list(columns)].to_numpy().tolist()


def test_every_city_has_every_month_and_every_article_is_accounted_for(folder, caplog):
    panel = count(folder, ["city", "month"])
    assert len(panel) == 4 * divisions()["city_code"].nunique()
    assert not panel.duplicated(["city_code", "month"]).any()
    assert filled(panel, "city_code", "city", "month", "articles", "stories") == [
        ["110000", "北京市", "2024-04", 1, 1],
        ["350200", "厦门市", "2024-01", 2, 1],
        ["350200", "厦门市", "2024-04", 1, 1],
        ["429004", "仙桃市", "2024-03", 1, 1],
    ]
    reasons = ("above_level", "no_code", "abroad", "nowhere", "undated")
    assert panel.attrs["left_out"] == dict.fromkeys(reasons, 1)
    assert "Not in the panel, 5 articles: 1 placed above the city level" in caplog.text


def test_a_match_comes_with_its_denominator(folder):
    panel = count(folder, "year", within="厦门", match="污染")
    assert panel.to_dict("records") == [
        {"year": 2024, "articles": 2, "stories": 1, "total_articles": 3, "total_stories": 2}
    ]


def test_all_places_counts_an_article_once_for_each(folder):
    panel = count(folder, "city", all_places=True, within="福建")
    assert filled(panel, "city", "articles") == [["福州市", 2], ["厦门市", 4]]
    assert (len(panel), panel.attrs["left_out"]) == (9, {})
    assert filled(count(folder, "city", all_places=True, within="北京"), "articles") == [[1]]


def test_a_topic_comes_with_its_denominator_and_doubtful_rows_leave_both(tmp_path):
    given = [("污染;洪水", 0.9), ("水污染", 0.9), (None, 0.8), ("污染", 0.5)]
    given_rows = [row("义乌市", topics=topics, confidence=sure) for topics, sure in given]
    folder = folder_of(tmp_path / "out", given_rows, topics=["污染", "洪水", "水污染"])
    panel = count(folder, topic="污染", min_confidence=0.8)
    assert filled(panel, "province", "articles", "total_articles") == [["浙江省", 1, 3]]


def test_mentioned_counts_an_article_once_for_each_place_that_it_names(folder, tmp_path):
    named = [
        ("思明", "厦门市/思明区"),
        ("湖里", "厦门市/湖里区"),
        ("莱芜", "济南市"),
        ("美国", "F:US"),
    ]
    mentions = [{"text": text, "place": row(place)["path"]} for text, place in named]
    given_rows = [row("-", "2015-05-01", mentions=mentions), row("福州市", mentions=[]), row("-")]
    out = folder_of(tmp_path / "out", given_rows, mentions=True)
    panel = count(out, "city", mentioned=True, boundaries=2015)
    assert filled(panel, "city", "articles") == [["福州市", 1], ["厦门市", 1], ["莱芜市", 1]]
    assert panel.attrs["left_out"] == {"nowhere": 1}
    with pytest.raises(MainlocError, match="run extract with --mentions"):
        count(folder, mentioned=True)


def test_a_quiet_place_has_zeros_and_a_gap_in_the_folder_is_missing(folder, caplog):
    assert count(folder, "month", within="仙桃")["articles"].fillna(-1).tolist() == [0, -1, 1, 0]
    assert "no article in 1 of the 4 months, such as 2024-02" in caplog.text
    days = count(folder, "day", since="2024-01-30", until="2024-02-01")
    assert days["articles"].fillna(-1).tolist() == [-1, 1, -1]
    assert days["day"][0] == pd.Timestamp("2024-01-30")


def test_a_span_with_no_article_is_missing_even_with_no_period(folder):
    assert count(folder, since="2024-02", until="2024-02")["articles"].isna().all()
    assert count(folder, since="2024-02")["articles"].notna().all()


def test_cities_without_codes_are_counted_when_asked_for(folder):
    panel = count(folder, "city", within="台湾")
    assert (len(panel), filled(panel, "city")) == (22, [["台北市"]])


def test_each_year_has_its_own_units(tmp_path):
    laiwu = [row("济南市", day, former_name="莱芜市") for day in ("2017-05-01", "2020-05-01")]
    folder = folder_of(tmp_path / "out", laiwu)
    panel = count(folder, "city year", within="山东", boundaries="published")
    assert panel.groupby("year").size().tolist() == [17, 16, 16, 16]
    assert filled(panel, "city_code", "year") == [["370100", 2020], ["371200", 2017]]
    fixed = count(folder, "city", boundaries=2015)
    assert set(fixed["city_code"]) == set(divisions(year=2015)["city_code"].dropna())
    assert filled(fixed, "city", "articles") == [["莱芜市", 2]]


@pytest.mark.parametrize("by", ["province", "county month", "day"])
def test_a_folder_with_no_dates_or_no_rows_gives_no_article(tmp_path, by):
    assert count(folder_of(tmp_path / "empty", []), by)["articles"].sum() == 0
    undated = count(folder_of(tmp_path / "undated", [row("义乌市", None)]), by, since=2024)
    assert (undated["articles"].sum(), undated.attrs["left_out"]) == (0, {"undated": 1})


def test_counts_agree_with_pandas_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_BATCH_ROWS", 10)
    draw = random.Random(0)
    choices = [
        row(p, f"2024-0{m}-09") for p in ("义乌市", "金华市", "上海市", "洛阳市") for m in (1, 3)
    ]
    drawn = [{**draw.choice(choices), "story": str(draw.randrange(150))} for _ in range(600)]
    folder, frame = folder_of(tmp_path / "out", drawn), pd.DataFrame(drawn)
    frame["month"] = frame["published"].dt.strftime("%Y-%m")
    for by, keys in (("city month", ["city_code", "month"]), ("month", ["month"])):
        expected = frame.groupby(keys)["story"].agg(["size", "nunique"]).reset_index()
        assert (
            filled(count(folder, by), *keys, "articles", "stories") == expected.to_numpy().tolist()
        )


def test_a_folder_of_format_1_is_counted(tmp_path, caplog):
    zipfile.ZipFile(ROOT / "tests/data/output_format_1.zip").extractall(tmp_path)
    panel, stored = count(tmp_path, "city"), pd.read_parquet(tmp_path)
    assert sorted(panel.loc[panel["articles"] > 0, "city"]) == sorted(set(stored["city"].dropna()))
    assert panel["stories"].equals(panel["articles"])
    assert "Reprints are not known" in caplog.text


def test_a_wrong_or_enormous_panel_is_refused(folder):
    with pytest.raises(MainlocError, match="--by week: give one of province"):
        count(folder, "week")
    with pytest.raises(MainlocError, match="narrow it with --since"):
        count(folder, "county day", since=1900)


def test_the_command_prints_an_aligned_table(folder, capsys):
    printed = mainloc(
        capsys, "count", folder, "--by", "province", "--within", "福建", "--lang", "zh"
    )
    assert printed.out.splitlines() == [
        "省份代码  省份    文章数  去重文章数",
        "350000    福建省       5           4",
    ]
