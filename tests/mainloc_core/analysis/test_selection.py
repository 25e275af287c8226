import re
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pytest

from mainloc_core import MainlocError, export
from mainloc_core.analysis.selection import Selection
from mainloc_core.schema import CHINA_TIME
from tests.folders import folder_of, row


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [
        row(
            "简阳市",
            "2010-02-28 23:59:59",
            id="jianyang",
            title="沱江污染",
            栏目="环境",
            topics="水;a+b",
        ),
        row("雁江区", "2010-03-01", id="yanjiang", title="柠檬丰收", 栏目="污染防治"),
        row("成都市", "2020-01-01", id="chengdu", topics="洪水", confidence=0.95),
        row("简阳市", "2020-06-01", id="later"),
        row("济南市", "2010-06-01", id="laiwu", former_name="莱芜市"),
        row("济南市", None, id="undated", added=pd.Timestamp("2024-03-02", tz=CHINA_TIME)),
        row("襄阳市/枣阳市", "2004-01-01", id="zaoyang"),
        row("重庆市/渝中区", "1995-01-01", id="chongqing"),
        row("台北市", id="taipei", added=pd.Timestamp("2024-03-01 23:59", tz=CHINA_TIME)),
        row("F:US", id="us"),
        row("F:JP", id="japan"),
        row("-", id="nowhere"),
    ]
    return folder_of(
        tmp_path_factory.mktemp("selection") / "out", rows, ["栏目"], ["水", "洪水", "a+b"]
    )


@pytest.mark.parametrize(
    ("choice", "ids"),
    [
        ({"within": "成都"}, "chengdu jianyang later"),
        ({"within": 510185}, "jianyang later"),
        ({"within": "台北"}, "taipei"),
        ({"within": "美国"}, "us"),
        ({"within": "国外"}, "japan us"),
        ({"within": "无地域"}, "nowhere"),
        ({"within": "成都", "boundaries": 2010}, "chengdu"),
        ({"within": "资阳市", "boundaries": 2010}, "jianyang later yanjiang"),
        ({"within": "资阳市", "boundaries": "published"}, "jianyang yanjiang"),
        ({"within": "莱芜", "boundaries": 2010}, "laiwu"),
        ({"within": "371200", "boundaries": 2010}, "laiwu"),
        ({"within": "襄阳", "boundaries": 2005}, "zaoyang"),
        ({"within": "襄樊市", "boundaries": 2005}, "zaoyang"),
        ({"within": "四川", "boundaries": 1995, "until": 1999}, "chongqing"),
        ({"since": 2010, "until": "2010-02-28"}, "jianyang"),
        ({"since": "2010-03", "until": 2010}, "laiwu yanjiang"),
        ({"topic": "水"}, "jianyang"),
        ({"topic": ["a+b", "洪水"]}, "chengdu jianyang"),
        ({"added_since": "2024-03-02"}, "undated"),
        ({"min_confidence": 0.95}, "chengdu"),
        ({"match": "污染"}, "jianyang yanjiang"),
        ({"match": "污染(?!防治)"}, "jianyang"),
    ],
)
def test_rows_are_chosen(folder, choice, ids):
    assert sorted(export(folder, **choice)["id"]) == ids.split()


def test_rows_take_the_names_and_codes_of_their_own_year(folder):
    rows = export(folder, boundaries="published").set_index("id")
    assert rows.loc["jianyang", ["city", "code", "city_code", "boundaries"]].tolist() == [
        *("资阳市", "512081", "512000", 2010)
    ]
    assert rows.loc[["later", "undated", "taipei"], "city"].tolist() == [
        "成都市",
        "济南市",
        "台北市",
    ]
    assert rows.loc["chongqing", "province"] == "四川省"


def test_match_says_what_it_searched(folder, caplog):
    export(folder, match="污染")
    assert "--match searched only these columns: title, 栏目" in caplog.text


def test_a_morning_with_nothing_new_says_since_when(folder, caplog):
    assert export(folder, added_since="2024-03-03").empty
    assert "Nothing has been added since 2024-03-02 00:00" in caplog.text


def test_rows_with_no_date_are_not_lost_in_silence(folder, caplog):
    assert export(folder, within="济南", since=2000)["id"].tolist() == ["laiwu"]
    assert "no date: 1 article" in caplog.text


@pytest.mark.parametrize(
    ("written", "first", "last"),
    [
        (2024, "2024-01-01", "2024-12-31 23:59:59.999999"),
        ("2024-2", "2024-02-01", "2024-02-29 23:59:59.999999"),
        ("202412", "2024-12-01", "2024-12-31 23:59:59.999999"),
        ("２０２４年３月", "2024-03-01", "2024-03-31 23:59:59.999999"),
        *(
            (day, "2024-03-01", "2024-03-01 23:59:59.999999")
            for day in ("2024/3/1", "20240301", date(2024, 3, 1), pd.Timestamp("2024-03-01"))
        ),
        ("2024-03-01 08:00", "2024-03-01 08:00", "2024-03-01 08:00"),
        ("2024-03-01T00:00Z", "2024-03-01 08:00", "2024-03-01 08:00"),
        (datetime(2024, 3, 1, 8), "2024-03-01 08:00", "2024-03-01 08:00"),
    ],
)
def test_a_date_is_taken_whole(written, first, last):
    selection = Selection(since=written, until=written)
    assert [selection.since, selection.until] == [
        pd.Timestamp(t, tz=CHINA_TIME) for t in (first, last)
    ]


@pytest.mark.parametrize(
    "pattern", [r"污\w+企", r"\d号", r"[\u4e00-\u9fff]{6}", "(?i)pm2", "^a{,2}P"]
)
def test_a_pattern_means_what_it_does_in_python(pattern):
    texts = ["污水排放企业", "３号线", "PM2.5", "", None]
    expected = [bool(text and re.search(pattern, text)) for text in texts]
    assert any(expected)
    assert Selection(match=pattern).matches(pa.array(texts)).to_pylist() == expected


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"within": "鼓楼区"}, "江苏省/南京市/鼓楼区 or "),
        ({"within": "朝阳区", "boundaries": 2010}, "in 2010, 朝阳区 may be 北京市/朝阳区 or "),
        ({"within": "夏门市"}, "no place 夏门市"),
        ({"within": ""}, "--within is empty"),
        ({"since": "01/02/2024"}, "year first"),
        ({"until": "2023-02-29"}, "not in the calendar"),
        ({"since": 2024, "until": 2023}, "is after"),
        ({"match": "污染("}, "not a regular expression"),
        ({"topic": "雾霾"}, "the folder has 水, 洪水, a"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"boundaries": 1900}, "from 1980"),
        ({"boundaries": "old"}, "or published"),
    ],
)
def test_a_wrong_choice_says_why(folder, choice, message):
    with pytest.raises(MainlocError, match=message):
        export(folder, **choice)
