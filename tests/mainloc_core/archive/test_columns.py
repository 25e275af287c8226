import pytest

from tests.mainloc_core.archive.reading import read, stories, story
from tests.support import json_lines

OTHER = "这是另外一段很不相同的话，说的完全是别的事情。"


def read_records(tmp_path, records, **flags):
    return read(tmp_path / "a.jsonl", json_lines(records), **flags)


@pytest.mark.parametrize(
    "others",
    [
        {"body": "", "title": "快讯"},
        {"content": "图文", "summary": "见正文"},
        {"title": "快讯", "comment": OTHER * 9},
        {"description": OTHER[:9] + "。"},
    ],
)
def test_the_body_is_where_the_sentences_are(tmp_path, others):
    reading = read_records(tmp_path, [{**others, "essay": story(n) * 2} for n in range(12)])
    assert reading.bodies == [story(n) * 2 for n in range(12)]
    assert "body = essay" in reading.tally.survey.description


@pytest.mark.parametrize(
    ("record", "flags", "problem"),
    [
        ({"content": OTHER, "text": story(0)}, {}, "either content or text"),
        ({"a": OTHER, "essay": story(0), "title": "甲"}, {}, "either essay or a"),
        ({"kind": "体育", "text": story(0)}, {"body_column": "kind"}, "in the column text"),
        ({"text": story(0)}, {"body_column": "txet"}, "no column txet"),
        ({"content": "http://a.example", "name": story(0)[:12]}, {}, "the column name"),
    ],
)
def test_a_doubtful_choice_is_refused_and_a_flag_settles_it(tmp_path, record, flags, problem):
    assert problem in read_records(tmp_path, [record], **flags).tally.error
    key = next(key for key, value in record.items() if "图书馆" in value)
    assert read_records(tmp_path, [record], body_column=key).bodies == [record[key]]


def test_a_named_column_that_is_renamed_later_costs_those_records(tmp_path):
    records = [*stories(300), {"title": "快讯", "msg": story(0)}, {"title": "只有标题"}]
    reading = read_records(tmp_path, records, body_column="body")
    assert (len(reading.rows), reading.tally.rejects) == (301, {"text in another column": 1})


def test_an_empty_body_is_not_filled_from_a_column_that_stood_beside_it(tmp_path):
    records = [{"title": "快讯", "body": body, "about": OTHER} for body in (story(0), "")]
    assert read_records(tmp_path, records).bodies == [story(0), ""]


def test_nested_columns_can_be_named(tmp_path):
    record = {"text": story(0), "user": {"id": 7, "name": "某报", "created_at": "2010-01-01"}}
    (row,) = read_records(
        tmp_path, [record], keep_columns=("user.id",), outlet_column="user.name"
    ).rows
    assert (row.has_id, row.published, row.outlet, row.kept) == (False, None, "某报", ["7"])


@pytest.mark.parametrize(
    ("source", "outlet"),
    [
        (" 潍坊晚报", "潍坊晚报"),
        ("http://www.huzhou.gov.cn/a.html", "http://www.huzhou.gov.cn/a.html"),
        ({"id": 3, "name": "宝鸡发布"}, "宝鸡发布"),
        *((other, None) for other in ("iPhone客户端", 3, OTHER, ["a", "b"], "\ud800", None)),
    ],
)
def test_source_is_the_outlet_only_if_it_holds_one(tmp_path, source, outlet):
    line = json_lines([{"body": story(0), "source": source}]).encode("utf-8", "backslashreplace")
    assert read(tmp_path / "a.jsonl", line).column("outlet") == [outlet]


def test_no_file_is_refused_over_its_outlet(tmp_path):
    assert read_records(tmp_path, stories(2), outlet_column="paper").column("outlet") == [None] * 2


def stories_with(**columns):
    return [
        {"body": story(n)} | {key: value.format(n=n + 1) for key, value in columns.items()}
        for n in range(4)
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"publishdate": "0", "input_date": "2024-03-0{n}"},
        {"date": "3月{n}日", "new_date": "2024-3-{n}"},
        {"年": "2024", "月": "3", "日": "{n}"},
        {"year": "2024", "date": "3月{n}日"},
        {"when": "2024年3月{n}日", "crawl_time": "2025-01-01", "views": "4500{n}"},
        {"published": "2024-03-0{n}", "checked": "2025-01-01"},
    ],
)
def test_the_date_is_the_column_that_parses(tmp_path, columns):
    reading = read_records(tmp_path, stories_with(**columns))
    assert reading.dates == [f"2024-03-0{n} 00:00" for n in (1, 2, 3, 4)]


def test_one_message_has_every_doubt_and_its_cures_work(tmp_path):
    records = stories_with(asked="2024-03-0{n}", done="2024-04-0{n}", answer=OTHER + "{n}")
    records = [{"message": each.pop("body"), **each} for each in records]
    error = read_records(tmp_path, records).tally.error
    assert "either message or answer may be the body: give --body-column" in error
    assert "either asked or done may be the date: give --date-column (- for none)" in error
    for date, first in (("asked", "2024-03-01 00:00"), ("-", "")):
        reading = read_records(tmp_path, records, body_column="message", date_column=date)
        assert (reading.bodies[0], reading.dates[0]) == (story(0), first)


def test_a_title_link_and_outlet_under_unknown_names(tmp_path):
    records = stories_with(
        bt="第{n}座图书馆今天开门", home="某某路{n}号院某某楼", at="http://a.example/{n}.html",
        pic="http://a.example/{n}.jpg", site_page="http://a.example/", origin="金华日报",
    )  # fmt: skip
    row = read_records(tmp_path, records).rows[0]
    link = "http://a.example/1.html"
    assert (row.title, row.id, row.url, row.outlet) == (records[0]["bt"], link, link, "金华日报")


def test_a_column_with_far_more_text_is_never_passed_over(tmp_path):
    records = stories_with(essay=OTHER * 9 + "{n}")
    assert (
        "most of the Chinese is in the column essay" in read_records(tmp_path, records).tally.error
    )
    reading = read_records(tmp_path, records, body_column=("body", "essay"))
    assert reading.bodies[0] == f"{story(0)}\n{OTHER * 9}1"


def test_a_link_is_kept_beside_an_id_and_stands_in_for_a_missing_one(tmp_path):
    link = "https://news.example/1"
    both = read(tmp_path / "a.csv", f"id,链接,body\n7,{link},{story(0)}\n")
    alone = read(tmp_path / "b.csv", f"链接,body\n{link},{story(0)}\n")
    assert [(row.id, row.url) for row in both.rows + alone.rows] == [("7", link), (link, link)]


def test_several_body_columns_are_read_in_the_order_given(tmp_path):
    table = f"乙,甲\n{story(1)},{story(0)}\n{story(3)},\n"
    reading = read(tmp_path / "a.csv", table, body_column=("甲", "乙"))
    assert reading.bodies == [f"{story(0)}\n{story(1)}", story(3)]
