import pytest

from mainloc_core.archive.columns import text_of_record
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import BadArticleError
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
        ({"kind": "体育", "text": story(0)}, {"body_column": "kind"}, "hardly any Chinese"),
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


def test_a_record_by_itself():
    record = {"title": "快讯", "msg": story(0), "来源": "某报"}
    assert text_of_record(record, ReadOptions()) == ("快讯", story(0), "某报", None)
    with pytest.raises(BadArticleError, match="no column stroy"):
        text_of_record(record, ReadOptions(body_column="stroy"))


def test_a_link_is_kept_beside_an_id_and_stands_in_for_a_missing_one(tmp_path):
    link = "https://news.example/1"
    both = read(tmp_path / "a.csv", f"id,链接,body\n7,{link},{story(0)}\n")
    alone = read(tmp_path / "b.csv", f"链接,body\n{link},{story(0)}\n")
    assert [(row.id, row.url) for row in both.rows + alone.rows] == [("7", link), (link, link)]


def test_several_body_columns_are_read_in_the_order_given(tmp_path):
    table = f"乙,甲\n{story(1)},{story(0)}\n{story(3)},\n"
    reading = read(tmp_path / "a.csv", table, body_column=("甲", "乙"))
    assert reading.bodies == [f"{story(0)}\n{story(1)}", story(3)]
